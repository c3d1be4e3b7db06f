package audit

import "slices"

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

func calibrate(t rounds) []Bin {
	bins, weights, first := make([]Bin, CalibrationBins), make([]float64, CalibrationBins), 0
	if t.Classes().Count == 2 {
		first = 1
	}
	for i := range t.Len() {
		count, weight := t.at(i)
		label, forecast := t.Label(i), t.Forecast(i)
		for class := first; class < len(forecast); class++ {
			at := min(int(forecast[class]*CalibrationBins), CalibrationBins-1)
			bins[at].Forecast += weight * forecast[class]
			bins[at].Observed += weight * label.Mass(class)
			bins[at].Count += count
			weights[at] += weight
		}
	}
	for at, weight := range weights {
		bins[at].Forecast /= weight
		bins[at].Observed /= weight
	}
	return slices.DeleteFunc(bins, func(bin Bin) bool { return bin.Count == 0 })
}
