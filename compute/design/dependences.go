package design

import (
	"context"
	"math"
	"math/big"
	"slices"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/regretd/regretd/compute"
)

const (
	// clearVolume is the share of the product of their sizes above which the
	// determinant of some rows is beyond any doubt.
	clearVolume = 1e3 * maxNoise
	// maxSnapSteps limits the operations on fractions in snapDependences, and
	// maxSnapBits the size of one.
	maxSnapSteps, maxSnapBits = 500_000, 1024
)

func errInexactDependence() error {
	return compute.Limitf("some rows are dependent only to about 13 digits, and an exact sum cannot tell that from the near ties beside them; " +
		"send the features as they were before any scaling or rotation, or round them")
}

// Singular reports whether the rows of a square matrix are dependent, exactly.
func Singular(rows [][]*big.Int) bool {
	var e echelon[fraction]
	for _, row := range rows {
		exact := make([]fraction, len(row))
		for j, x := range row {
			exact[j] = fraction{new(big.Rat).SetInt(x)}
		}
		if _, independent := e.add(exact); !independent {
			return true
		}
	}
	return false
}

// normal returns that of the hyperplane which a set of rows spans without one of
// its members, or nil if they span less.
func normal[T number[T]](rows [][]T, set []int, without int) []T {
	var e echelon[T]
	for _, member := range set {
		if member == without {
			continue
		}
		if _, independent := e.add(rows[member]); !independent {
			return nil
		}
	}
	ones := make([]T, len(set))
	for j := range ones {
		ones[j] = ones[j].from(decimal{1, 0})
	}
	return e.orthogonal(ones)
}

func addResidue(x fraction) withResidue {
	if x.isZero() {
		return withResidue{}
	}
	modulus := big.NewInt(prime)
	residue := new(big.Int).Exp(x.value.Denom(), big.NewInt(prime-2), modulus)
	residue.Lsh(residue.Mul(residue, x.value.Num()), 64)
	return withResidue{x.approximate(), residue.Mod(residue, modulus).Uint64()}
}

// dependentSets lists the square blocks of rows that are singular within their
// doubts, and reports whether any is not exactly so.
func (g *Group) dependentSets(ctx context.Context, exact [][]fraction) (sets [][]int, inexact bool, err error) {
	dimension := g.Dimension()
	if combin.GeneralizedBinomial(float64(g.Cells()), float64(dimension))*math.Pow(float64(dimension), 3) > MaxOperations {
		return nil, false, compute.Limitf("%d rows of rank %d are too many to search for rounded dependences; use method sampled", g.Cells(), dimension)
	}
	rows, sizes := make([][]withResidue, len(exact)), make([]float64, len(exact))
	for i, row := range exact {
		for _, x := range row {
			rows[i], sizes[i] = append(rows[i], addResidue(x)), max(sizes[i], size(x))
		}
	}
	set := make([]int, dimension)
	for subsets := combin.NewCombinationGenerator(len(rows), dimension); subsets.Next() && ctx.Err() == nil; {
		var e echelon[withResidue]
		volume, regular := 1.0, true
		for _, member := range subsets.Combination(set) {
			left, independent := e.add(rows[member])
			volume, regular = volume*left/sizes[member], regular && independent
		}
		if !regular || volume < clearVolume && g.couldBeSingular(rows, set) {
			sets, inexact = append(sets, slices.Clone(set)), inexact || regular
		}
	}
	return sets, inexact, ctx.Err()
}

// couldBeSingular reports whether, to first order, the doubts in a regular block
// of rows can bring its determinant to 0. Zeros are exact.
func (g *Group) couldBeSingular(rows [][]withResidue, set []int) bool {
	reach := 0.0
	for _, member := range set {
		across, doubt := normal(rows, set, member), 0.0
		for k, x := range across {
			if !rows[member][k].isZero() {
				doubt += size(x) * g.source.doubts[member*len(set)+k]
			}
		}
		if doubt > 0 {
			reach += doubt / size(negativeDot(across, rows[member]))
		}
	}
	return reach >= 1
}

// snapDependences moves rows, by no more than about Noise, so that every dependence
// which holds within their doubts is exact. From the basis on, it takes the row with
// most ties to those already placed, and puts it where their hyperplanes meet.
func (g *Group) snapDependences(ctx context.Context, rows [][]fraction) error {
	if g.Noise <= Rounding || g.source.doubts == nil || g.Dimension() == 1 {
		return nil
	}
	sets, inexact, err := g.dependentSets(ctx, rows)
	if err != nil || !inexact {
		return err
	}
	dimension := g.Dimension()
	if len(sets)*dimension*dimension*dimension > maxSnapSteps {
		return errInexactDependence()
	}
	placed := make([]bool, len(rows))
	for _, row := range g.source.basis {
		placed[row] = true
	}
	for range len(rows) - dimension {
		ties := make([][][]int, len(rows))
		for _, set := range sets {
			if open := slices.DeleteFunc(slices.Clone(set), func(row int) bool { return placed[row] }); len(open) == 1 {
				ties[open[0]] = append(ties[open[0]], set)
			}
		}
		next, meeting := -1, echelon[fraction]{}
		for row := range rows {
			if !placed[row] && (next < 0 || len(ties[row]) > len(ties[next])) {
				next = row
			}
		}
		for _, set := range ties[next] {
			if across := normal(rows, set, next); across != nil {
				meeting.add(across)
			}
		}
		moved := meeting.orthogonal(rows[next])
		if !g.near(next, moved) {
			return errInexactDependence()
		}
		rows[next], placed[next] = moved, true
	}
	return ctx.Err()
}

// near reports whether a row may stand for a cell's.
func (g *Group) near(cell int, row []fraction) bool {
	var largest, distance float64
	for k, x := range g.Rows.RawRowView(cell) {
		if !row[k].isZero() && row[k].value.Denom().BitLen() > maxSnapBits {
			return false
		}
		largest, distance = max(largest, math.Abs(x)), max(distance, math.Abs(row[k].approximate().High-x))
	}
	return distance <= float64(len(row))*g.Noise*largest
}
