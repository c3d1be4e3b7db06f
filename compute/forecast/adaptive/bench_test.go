package adaptive_test

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/compute/forecast/adaptive"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table/csv"
)

var dataFolder = flag.String("data", "", "folder of CSV files, each with a column named label")

// BenchmarkData reports the mean log loss of each file in the -data folder.
func BenchmarkData(b *testing.B) {
	paths, err := filepath.Glob(filepath.Join(*dataFolder, "*.csv"))
	if err != nil || len(paths) == 0 {
		b.Skip("name a folder of CSV files with -data")
	}
	for _, path := range paths {
		b.Run(filepath.Base(path), func(b *testing.B) {
			text, err := os.ReadFile(path)
			if err != nil {
				b.Fatal(err)
			}
			var settings forecast.Settings
			options := settings.Options()
			options.Label = "label"
			rows, err := csv.Read(b.Context(), text, options, compute.Options{})
			if err != nil {
				b.Fatal(err)
			}
			var result *forecast.Result
			for b.Loop() {
				if result, err = forecast.Predict(b.Context(), settings, rows, compute.Options{}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(result.Loss/float64(result.Learned), "nats/round")
		})
	}
}

func randomRounds(count, columns, classes int) []online.Round {
	random, rounds := compute.Random(0, 0), make([]online.Round, count)
	for i := range rounds {
		class := random.IntN(classes)
		rounds[i].Label.Class = class
		for column := range columns {
			value := random.NormFloat64()
			if column%classes == class {
				value++
			}
			rounds[i].Features = append(rounds[i].Features, online.Feature{Index: int32(column), Value: value})
		}
	}
	return rounds
}

// BenchmarkPlay times a new forecaster on rows that never repeat.
func BenchmarkPlay(b *testing.B) {
	for _, c := range []struct {
		name                            string
		rounds, batch, columns, classes int
	}{
		{"one row", 1, 1, 8, 2},
		{"8 columns singly", 100_000, 1, 8, 2},
		{"8 columns", 100_000, 100_000, 8, 2},
		{"30 columns", 100_000, 100_000, 30, 2},
		{"300 columns", 20_000, 20_000, 300, 2},
		{"16 columns 26 classes", 20_000, 20_000, 16, 26},
		{"16 columns 1000 classes", 2000, 2000, 16, 1000},
	} {
		b.Run(c.name, func(b *testing.B) {
			rounds, forecasts := randomRounds(c.rounds, c.columns, c.classes), make([]float64, c.batch*c.classes)
			var f *adaptive.Forecaster
			for b.Loop() {
				f, _ = adaptive.New(c.classes)
				for from := 0; from < c.rounds; from += c.batch {
					if _, err := f.Play(b.Context(), rounds[from:][:c.batch], forecasts, compute.Options{}); err != nil {
						b.Fatal(err)
					}
				}
			}
			b.ReportMetric(b.Elapsed().Seconds()*1e6/float64(b.N*c.rounds), "µs/round")
			b.ReportMetric(float64(f.Bytes())/1024, "KiB")
		})
	}
}
