package encode_test

import (
	"context"
	"fmt"
	"log"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/csv"
	"github.com/regretd/regretd/compute/table/encode"
)

func Example() {
	const saved = "Pilot study\n\ndose;site;n\n0,5;Oslo;3\n1;Bergen;4\n0,5;Oslo;2\n"
	read, err := csv.Read(context.Background(), []byte(saved), table.Options{Count: "n"}, compute.Options{})
	if err != nil {
		log.Fatal(err)
	}
	matrix, err := encode.NewMatrix(read, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, feature := range matrix.Features {
		fmt.Println(feature.Name)
	}
	fmt.Println(matrix.Rows(), matrix.Counts)
	// Output:
	// (intercept)
	// dose
	// site=Bergen
	// site=Oslo
	// [[1 0.5 0 1] [1 1 1 0]] [5 4]
}
