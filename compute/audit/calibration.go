package audit

import (
	"slices"

	"github.com/regretd/regretd/compute/table"
)

// CalibrationBins is the number of equal parts into which 0 to 1 is cut.
const CalibrationBins = 10

// A Bin holds the forecast probabilities in one part of 0 to 1: those of the
// second class if there are two, and otherwise those of every class.
type Bin struct {
	// Forecast is their mean, and Observed how often their class came.
	Forecast float64 `json:"forecast"`
	Observed float64 `json:"observed"`
	// Count is their number.
	Count int64 `json:"count"`
}

func calibrate(t *table.Table) []Bin {
	bins, first := make([]Bin, CalibrationBins), 0
	if t.Classes().Count == 2 {
		first = 1
	}
	for i := range t.Len() {
		count, label, forecast := t.Count(i), t.Label(i), t.Forecast(i)
		for class := first; class < len(forecast); class++ {
			bin := &bins[min(int(forecast[class]*CalibrationBins), CalibrationBins-1)]
			bin.Forecast += float64(count) * forecast[class]
			bin.Observed += float64(count) * label.Mass(class)
			bin.Count += count
		}
	}
	bins = slices.DeleteFunc(bins, func(bin Bin) bool { return bin.Count == 0 })
	for i := range bins {
		bins[i].Forecast /= float64(bins[i].Count)
		bins[i].Observed /= float64(bins[i].Count)
	}
	return bins
}
