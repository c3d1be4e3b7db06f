package online_test

import (
	"fmt"

	"github.com/regretd/regretd/compute/online"
)

func ExampleLabel_Loss() {
	forecast := []float64{0.25, 0.75}
	hard, soft := online.Label{Class: 0}, online.Label{Soft: []float64{0.25, 0.75}}
	fmt.Printf("%.4f %.4f\n", hard.Loss(forecast), soft.Loss(forecast))
	// Output: 1.3863 0.0000
}

func ExampleRestore() {
	type state struct{ Rounds int }
	snapshot, err := online.Snapshot("counter/1", state{Rounds: 3})
	if err != nil {
		panic(err)
	}
	var restored state
	err = online.Restore("counter/1", snapshot, &restored)
	fmt.Println(restored.Rounds, err)
	fmt.Println(online.Restore("counter/2", snapshot, &restored))
	// Output:
	// 3 <nil>
	// the snapshot is from another version of the algorithm
}
