package budget

import (
	"context"
	"fmt"
	"time"
)

func ExampleShare() {
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Hour)
	defer cancel()
	quarter, stop := Share(ctx, 0.25)
	defer stop()
	unlimited, _ := Share(context.Background(), 0.25)
	fmt.Printf("%.0f hours, %v\n", Left(quarter)/3600, Left(unlimited))
	// Output: 25 hours, +Inf
}
