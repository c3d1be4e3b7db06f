package design

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute"
)

// A rotation is just a map that keeps every inner product.
func TestPenalisedKeepsInnerProducts(t *testing.T) {
	for seed := range uint64(200) {
		random := compute.Random(seed, 0)
		features, columns := make([][]float64, 1+random.IntN(9)), 1+random.IntN(6)
		for i := range features {
			features[i] = make([]float64, columns)
			for k := range features[i] {
				if random.IntN(2) == 0 {
					features[i][k] = float64(random.IntN(5)-2) * math.Pow(30, float64(k%3))
				}
			}
		}
		d, places, err := LocatePenalised(t.Context(), features, nil, 2+int(seed%2), 0.5)
		if err != nil {
			t.Fatal(err)
		}
		for i, one := range places {
			for j, other := range places {
				got := 0.0
				if one.Group == other.Group && one.Group >= 0 {
					rows := d.Groups[one.Group].Rows
					if got = floats.Dot(rows.RawRowView(one.Cell), rows.RawRowView(other.Cell)); one.Opposite != other.Opposite {
						got = -got
					}
				}
				want := floats.Dot(features[i], features[j])
				if math.Abs(got-want) > 1e-14*floats.Norm(features[i], 2)*floats.Norm(features[j], 2) {
					t.Fatalf("%v: rows %d and %d have the product %v, not %v", features, i, j, got, want)
				}
			}
		}
	}
}

func TestPenalisedGroupsShareNoColumn(t *testing.T) {
	d, err := Penalised(t.Context(), [][]float64{{1, 1, 0, 0}, {1, 0, 1, 0}, {0, 0, 0, 3}}, nil, 2, 1)
	if err != nil || len(d.Groups) != 2 || d.Rank != 3 || d.Groups[0].Cells()+d.Groups[1].Cells() != 3 {
		t.Errorf("got %+v, %v", d, err)
	}
}

func TestPenalisedRefuses(t *testing.T) {
	if _, err := Penalised(t.Context(), [][]float64{{1}}, nil, 2, 1e-40); !errors.As(err, new(*compute.LimitError)) {
		t.Errorf("a penalty lost in rounding: %v", err)
	}
	if _, err := Penalised(t.Context(), [][]float64{{1}}, nil, 2, -1); !errors.As(err, new(*compute.SyntaxError)) {
		t.Errorf("a negative penalty: %v", err)
	}
}
