package forecast

import (
	"math"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
)

// A table is plainly sorted if its label changes from row to row this much less
// often than in a shuffled one, and a shuffle would do so with at most this chance.
const (
	sortedChanges = 1.0 / 20
	sortedChance  = 1e-6
)

// checkUnsorted refuses a table that is plainly sorted by its label, by a runs
// test. A forecaster that follows drift would only learn to repeat the last label.
func checkUnsorted(t *table.Table) error {
	counts, changes, last := make([]float64, t.Classes().Count), 0.0, -1
	for i := range t.Len() {
		if class := t.Label(i).Class; class >= 0 {
			if counts[class]++; last >= 0 && class != last {
				changes++
			}
			last = class
		}
	}
	var rows, classes, squares, logOrders float64
	for _, count := range counts {
		if count > 0 {
			rows, classes, squares = rows+count, classes+1, squares+count*count
			logOrders += combin.LogGeneralizedBinomial(rows, count)
		}
	}
	if classes < 2 || changes > max(classes-1, sortedChanges*(rows-squares/rows)) {
		return nil
	}
	// This bounds the orders that have so many changes: their places, then each run's class.
	logSorted := combin.LogGeneralizedBinomial(rows-1, changes) + math.Log(classes) + changes*math.Log(classes-1)
	if changes == classes-1 {
		logSorted, _ = math.Lgamma(classes + 1)
	}
	if logSorted-logOrders > math.Log(sortedChance) {
		return nil
	}
	return compute.Inputf("the table is sorted by its label, which comes in %.0f runs over %.0f rows, so forecasts would only repeat the last label: "+
		"use /fit, which ignores the order, or shuffle the rows, or set ordered=true if they really came in this order", changes+1, rows)
}
