package design

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/twofold"
	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// MaxScale limits ‖row‖/√(2a), the deviation of a logit under the prior that
	// the penalty stands for. Past it the penalty is lost in rounding.
	MaxScale = 1e13
	// maxRotation limits rows × columns × rank in a penalised group, to a few seconds.
	maxRotation = 5e8
	// rotationNoise is the Noise of a penalised group.
	rotationNoise = 16 * Rounding
)

// Penalised returns the design whose regret is measured against the least
// loss + a‖θ‖², where θ has a weight for every feature and class.
//
// Only a rotation of the features keeps that penalty. So scales and aliased
// columns matter, and rows are in separate groups only if they share no column.
// With a = 0 it is [Reduce].
func Penalised(ctx context.Context, features [][]float64, counts []int64, classes int, a float64) (*Design, error) {
	if a == 0 {
		return Reduce(ctx, features, counts, classes)
	}
	d, _, err := LocatePenalised(ctx, features, counts, classes, a)
	return d, err
}

// LocatePenalised is [Penalised], and also returns the place of each row.
func LocatePenalised(ctx context.Context, features [][]float64, counts []int64, classes int, a float64) (*Design, []Place, error) {
	if !(a >= 0) || math.IsInf(a, 1) {
		return nil, nil, compute.Syntaxf("a is %g; give a finite number above 0", a)
	}
	// The plain design has the exact rank, the merged rows and the lattices.
	plain, places, err := Locate(ctx, features, counts, classes)
	if err != nil || a == 0 {
		return plain, places, err
	}
	if len(features) == 0 {
		return &Design{Classes: classes, Penalty: a}, places, nil
	}
	rows := cellFeatures(plain, places, features)
	d := *plain
	d.Penalty, d.Groups = a, nil
	// starts holds the new place of the first cell of each plain group.
	starts := make([]Place, len(plain.Groups))
	uses := func(group, column int) bool { return anyUses(rows[group], column) }
	for _, members := range sharingColumns(len(rows), len(features[0]), uses) {
		var parts []*Group
		var joined [][]float64
		for _, i := range members {
			starts[i] = Place{Group: len(d.Groups), Cell: len(joined)}
			parts, joined = append(parts, &plain.Groups[i]), append(joined, rows[i]...)
		}
		g, err := penalisedGroup(ctx, parts, joined, a)
		if err != nil {
			return nil, nil, err
		}
		d.Groups = append(d.Groups, g)
	}
	for i, place := range places {
		if place.Group >= 0 {
			start := starts[place.Group]
			places[i].Group, places[i].Cell = start.Group, start.Cell+place.Cell
		}
	}
	return &d, places, nil
}

// cellFeatures returns the features of each cell of each group, as they were given.
func cellFeatures(d *Design, places []Place, features [][]float64) [][][]float64 {
	rows := make([][][]float64, len(d.Groups))
	for i := range rows {
		rows[i] = make([][]float64, d.Groups[i].Cells())
	}
	for i, place := range places {
		if place.Group < 0 || rows[place.Group][place.Cell] != nil {
			continue
		}
		row := features[i]
		if place.Opposite {
			row = floats.ScaleTo(make([]float64, len(row)), -1, row)
		}
		rows[place.Group][place.Cell] = row
	}
	return rows
}

// penalisedGroup joins plain groups, whose cells have the given features.
func penalisedGroup(ctx context.Context, parts []*Group, rows [][]float64, a float64) (Group, error) {
	g, rank := Group{Classes: parts[0].Classes, Penalty: a, Noise: rotationNoise}, 0
	for _, part := range parts {
		g.Counts, rank = append(g.Counts, part.Counts...), rank+part.Dimension()
	}
	var used []int
	for column := range rows[0] {
		if anyUses(rows, column) {
			used = append(used, column)
		}
	}
	if float64(len(rows))*float64(len(used))*float64(rank) > maxRotation {
		return g, compute.Limitf("with a, %d distinct rows × %d columns × rank %d pass the limit of %g; use fewer terms or rows",
			len(rows), len(used), rank, maxRotation)
	}
	features := mat.NewDense(len(rows), len(used), nil)
	for i, row := range rows {
		for k, column := range used {
			features.Set(i, k, row[column])
		}
		if length := floats.Norm(features.RawRowView(i), 2); length > MaxScale*math.Sqrt(2*a) {
			return g, compute.Limitf("a row has length %.3g and the limit with this a is %.3g; rescale the features, raise a or leave it out",
				length, MaxScale*math.Sqrt(2*a))
		}
	}
	if rank <= maxLatticeDimension {
		g.Lattice = joinLattices(parts, rank)
	}
	var err error
	g.Rows, err = rotate(ctx, features, rank)
	return g, err
}

// joinLattices lays the groups' lattices along a diagonal, or returns nil if one has none.
func joinLattices(parts []*Group, rank int) (lattice [][]int64) {
	offset := 0
	for _, part := range parts {
		if part.Lattice == nil {
			return nil
		}
		for _, row := range part.Lattice {
			wide := make([]int64, rank)
			copy(wide[offset:], row)
			lattice = append(lattice, wide)
		}
		offset += part.Dimension()
	}
	return lattice
}

// rotate returns rows of the given rank in an orthonormal basis of their span,
// found by Gram-Schmidt with the longest remainder first. Each column is then
// well apart from those before it, whatever its scale.
func rotate(ctx context.Context, rows *mat.Dense, rank int) (*mat.Dense, error) {
	cells, _ := rows.Dims()
	rotated, remainders, lengths := mat.NewDense(cells, rank, nil), mat.DenseCopyOf(rows), make([]float64, cells)
	var axes [][]float64
	for k := range rank {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for i := range lengths {
			vec.Orthogonalise(remainders.RawRowView(i), axes[max(k-1, 0):], nil)
			lengths[i] = floats.Norm(remainders.RawRowView(i), 2)
		}
		axis := nextAxis(remainders.RawRowView(floats.MaxIdx(lengths)), axes)
		axes = append(axes, axis)
		for i := range cells {
			// Large columns cancel here, and must not leave their rounding in small ones.
			var sum twofold.Number
			for column, x := range rows.RawRowView(i) {
				sum = sum.PlusProduct(x, axis[column])
			}
			rotated.Set(i, k, sum.Float())
		}
	}
	return rotated, nil
}

// nextAxis returns a unit vector at right angles to the axes: along the
// remainder, or along any feature if rounding has left nothing of that.
func nextAxis(remainder []float64, axes [][]float64) []float64 {
	const leastShare = 1e-3
	axis := slices.Clone(remainder)
	for feature := 0; ; feature++ {
		if length := floats.Norm(axis, 2); length > 1e-300 {
			floats.Scale(1/length, axis)
		}
		for range 2 { // The second pass removes the rounding of the first.
			vec.Orthogonalise(axis, axes, nil)
		}
		if length := floats.Norm(axis, 2); length > leastShare {
			floats.Scale(1/length, axis)
			return axis
		}
		clear(axis)
		axis[feature] = 1
	}
}
