package minimax

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/internal/logspace"
	"github.com/regretd/regretd/compute/minimax/cubature"
)

const (
	// The most operations for listing a group's facets, and the most facets that
	// keep more rows than a basis.
	maxListing, maxLargeFacets = 100_000_000, 10_000
	// Seconds of one core for an operation of the listing, for reducing an entry
	// of a facet's rows, and for a sampled volume by cells × parameters².
	listingSeconds, reducingSeconds, volumeSeconds = 3e-9, 3e-7, 1e-5

	// The boundary term is a heuristic that misses by a hundredth of itself or
	// so. These are the errors allowed in a facet by cubature, and in all the
	// sampled facets together.
	cubatureFacetTolerance, sampledFacetTolerance = 1e-3, 1e-2
	// loosestFacetTolerance keeps a sampled facet's bias small.
	loosestFacetTolerance = 0.05
	// facetSeconds is what cubature may spend on all of a group's facets.
	facetSeconds = 0.1
)

var errTooManyFacets = errors.New("the facets cannot be listed")

// A facetSum is Σ L_F over the facets F of the polytope of the sufficient
// statistic, where L_F is L for the model that remains on F. Each L_F is a
// product over independent groups, and many facets share a group.
type facetSum struct {
	// closed is the logarithm of the facets that need no integral.
	closed float64
	terms  []facetTerm
	groups []design.Group
	// places gives the index in groups of each set of cells and classes.
	places map[string]int
	// seconds is what is left of the estimated work that may be done.
	seconds float64
}

// A facetTerm is exp(scale) times L for some of the sum's groups.
type facetTerm struct {
	scale  float64
	groups []int
}

// sumFacets returns ln Σ L_F, or errTooManyFacets if that would take more than
// about the given seconds.
func sumFacets(ctx context.Context, g *design.Group, seconds float64, options compute.Options) (float64, error) {
	sum := &facetSum{closed: math.Inf(-1), places: map[string]int{}, seconds: seconds}
	var err error
	switch {
	case g.Dimension() == 1:
		err = sum.addClassSplits(ctx, g)
	case g.Classes == 2:
		err = sum.addHyperplanes(ctx, g)
	default:
		err = errTooManyFacets
	}
	if err != nil {
		return 0, err
	}
	return sum.evaluate(ctx, options)
}

// addClassSplits adds the facets of one feature. On each, the positive rows keep
// some of the classes and the negative rows keep the others.
func (s *facetSum) addClassSplits(ctx context.Context, g *design.Group) error {
	var positive, negative []int
	for cell := range g.Cells() {
		if g.Rows.At(cell, 0) > 0 {
			positive = append(positive, cell)
		} else {
			negative = append(negative, cell)
		}
	}
	for kept := 1; kept < g.Classes; kept++ {
		others := g.Classes - kept
		if kept > 1 && positive == nil || others > 1 && negative == nil {
			continue // a face of lower dimension
		}
		term := facetTerm{scale: combin.LogGeneralizedBinomial(float64(g.Classes), float64(kept))}
		if err := cmp.Or(s.multiply(ctx, &term, g, positive, kept, 1), s.multiply(ctx, &term, g, negative, others, 1)); err != nil {
			return err
		}
		s.add(term)
	}
	return nil
}

// addHyperplanes adds the facets of two classes: two for each hyperplane that
// rows span, on which just those rows remain.
func (s *facetSum) addHyperplanes(ctx context.Context, g *design.Group) error {
	alone := make([]float64, g.Cells())
	for cell, count := range g.Counts {
		alone[cell] = cellFormula(count, 2).Value
	}
	var large [][]int // the facets with more rows than a basis, which need an integral
	err := hyperplanes(ctx, g, int(min(maxListing, s.seconds/listingSeconds)), func(cells []int) error {
		if len(cells) == g.Dimension()-1 {
			term := facetTerm{scale: math.Ln2}
			for _, cell := range cells {
				term.scale += alone[cell]
			}
			s.add(term)
		} else if large = append(large, slices.Sorted(slices.Values(cells))); len(large) > maxLargeFacets {
			return errTooManyFacets
		}
		return nil
	})
	for i := 0; err == nil && i < len(large); i++ {
		term := facetTerm{scale: math.Ln2}
		err = s.multiply(ctx, &term, g, large[i], 2, g.Dimension()-1)
		s.add(term)
	}
	return err
}

func (s *facetSum) add(term facetTerm) {
	if term.groups == nil {
		s.closed = logspace.Add(s.closed, term.scale)
	} else {
		s.terms = append(s.terms, term)
	}
}

// multiply multiplies a term by L for some cells of g, which have the given rank.
func (s *facetSum) multiply(ctx context.Context, term *facetTerm, g *design.Group, cells []int, classes, rank int) error {
	if classes == 1 {
		return nil
	}
	rows, counts := make([][]float64, len(cells)), make([]int64, len(cells))
	for i, cell := range cells {
		rows[i], counts[i] = g.Rows.RawRowView(cell), g.Counts[cell]
	}
	d, places, err := design.Locate(ctx, rows, counts, classes)
	if errors.As(err, new(*compute.LimitError)) || err == nil && d.Rank != rank {
		return errTooManyFacets // rounding hides which rows lie on the facet
	} else if err != nil {
		return err
	}
	keys := make([][]byte, len(d.Groups))
	for i, place := range places {
		keys[place.Group] = binary.AppendUvarint(keys[place.Group], uint64(cells[i]))
	}
	for i, part := range d.Groups {
		if part.Cells() == 1 {
			term.scale += cellFormula(part.Counts[0], classes).Value
			continue
		}
		key := string(binary.AppendUvarint(keys[i], uint64(classes)))
		if _, known := s.places[key]; !known {
			s.places[key], s.groups = len(s.groups), append(s.groups, part)
			s.seconds -= volumeSeconds * float64(part.Cells()*part.Parameters()*part.Parameters())
		}
		term.groups = append(term.groups, s.places[key])
	}
	if s.seconds -= reducingSeconds * float64(len(cells)*g.Dimension()); s.seconds < 0 {
		return errTooManyFacets
	}
	return nil
}

// total returns the logarithm of the sum, given ln L for each group, and the
// share of it that each group has a part in.
func (s *facetSum) total(formulas []float64) (total float64, shares []float64) {
	values := []float64{s.closed}
	for _, term := range s.terms {
		value := term.scale
		for _, group := range term.groups {
			value += formulas[group]
		}
		values = append(values, value)
	}
	total, shares = floats.LogSumExp(values), make([]float64, len(formulas))
	for i, term := range s.terms {
		for _, group := range term.groups {
			shares[group] += math.Exp(values[i+1] - total)
		}
	}
	return total, shares
}

// evaluate finds every group's L roughly, and then again for those whose share
// of the sum calls for it.
func (s *facetSum) evaluate(ctx context.Context, options compute.Options) (float64, error) {
	formulas, spreads := make([]float64, len(s.groups)), make([]float64, len(s.groups))
	failures, exec := make([]error, len(s.groups)), options.Exec()
	pass := func(number uint64, tolerance func(group int) float64) error {
		err := exec.Run(ctx, len(s.groups), func(_, i int) {
			if number > 0 && spreads[i] <= tolerance(i) {
				return
			}
			g, method, goal := &s.groups[i], Sampled, tolerance(i)
			if cubature.Seconds(g, cubatureFacetTolerance) <= facetSeconds/float64(len(s.groups)) {
				method, goal = byCubature, cubatureFacetTolerance
			}
			seed := compute.Subseed(compute.Subseed(^options.Seed, number), uint64(i))
			formula, err := groupFormula(ctx, g, method, goal, compute.Options{Executor: compute.Serial, Seed: seed})
			if err == nil && !formula.Converged {
				err = cmp.Or(ctx.Err(), errTooManyFacets)
			}
			formulas[i], spreads[i], failures[i] = formula.Value, formula.Error, err
		})
		return cmp.Or(err, cmp.Or(failures...))
	}
	if err := pass(0, func(int) float64 { return loosestFacetTolerance }); err != nil {
		return 0, err
	}
	_, shares := s.total(formulas)
	err := pass(1, func(i int) float64 { return sampledFacetTolerance / math.Sqrt(shares[i]*floats.Sum(shares)) })
	total, _ := s.total(formulas)
	return total, err
}
