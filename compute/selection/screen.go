package selection

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/regretd/regretd/compute/internal/linalg"
	"github.com/regretd/regretd/compute/internal/vec"
	"github.com/regretd/regretd/compute/softmax"
)

const (
	// Screening every pair of features may take so many sums, and multiplications.
	pairedSums, pairedWork = 1e6, 1e9
	// Past so many main effects, a product with no promise is forgotten at once.
	allPairsMains = 32
	// The parameters of main effects, and of higher terms, that get exact score tests.
	shortlistMains, shortlistHigher = 128, 32
	// shortlistCells bounds those higher terms on a long table, by their features' memory.
	shortlistCells = 2 << 20
	// screenedRows is how many rows are handled at once, few enough to stay in cache.
	screenedRows = 256
)

// An addition is a term that a model lacks, with a rough guess at the nats of
// evidence that adding it would gain.
type addition struct {
	// a and b are the parents of a product. A main effect is a alone.
	a, b *term
	gain float64
}

// residuals are what a fit leaves for other terms to explain.
type residuals struct {
	// byClass holds, for each class after the first, each row's observed less
	// expected rounds.
	byClass [][]float64
	// variances holds each row's information, averaged over the contrasts of classes.
	variances []float64
	// precision is the prior's, for one weight.
	precision float64
}

func (s *space) residualsOf(m model, c component) residuals {
	rows, classes := s.frame.Rows, s.classes()
	probabilities := softmax.Probabilities(s.labelled(m).Columns, c.mode, rows, classes)
	r := residuals{probabilities[1:], slices.Repeat([]float64{1}, rows), 2 / (scales[c.scale] * scales[c.scale])}
	for class, p := range probabilities {
		vec.LessProduct(r.variances, r.variances, p, p)
		vec.LessProduct(p, s.frame.Masses[class], s.rounds, p)
	}
	vec.Mul(r.variances, r.variances, s.rounds)
	vec.Scale(r.variances, 1/float64(classes-1), r.variances)
	return r
}

// gain returns the evidence for one feature, from its score for each class after
// the first and its information. It takes the feature as unrelated to those of the model.
func (r *residuals) gain(scores []float64, information float64) float64 {
	sum, information := vec.Sum(scores), max(information, 0)
	return ((vec.Dot(scores, scores)+sum*sum)/(information+r.precision) - float64(len(scores))*math.Log1p(information/r.precision)) / 2
}

// screenMains returns the additions of the free main effects that m lacks, the best first.
func (s *space) screenMains(m model, r *residuals) (additions []addition) {
	scores, weighted := make([]float64, len(r.byClass)), make([]float64, s.frame.Rows)
	for _, t := range s.free {
		if m.has(t) {
			continue
		}
		p := addition{a: t}
		for _, feature := range t.features {
			for class, residual := range r.byClass {
				scores[class] = vec.Dot(residual, feature)
			}
			vec.Mul(weighted, r.variances, feature)
			p.gain += r.gain(scores, vec.Dot(weighted, feature))
		}
		additions = append(additions, p)
	}
	slices.SortStableFunc(additions, byGain)
	return additions
}

func byGain(a, b addition) int { return cmp.Compare(b.gain, a.gain) }

// screenProducts returns the additions of the interactions and squares that m
// lacks, the best first. A main effect that it brings counts against it only by
// what that costs, so an interaction can be found without its main effects.
// In a wide table only the model's columns and the most promising others are paired.
func (r *ranker) screenProducts(ctx context.Context, m model, left *residuals, mains []addition) ([]addition, error) {
	all, brought := m.mains(), map[*term]float64{}
	for _, p := range mains {
		all, brought[p.a] = append(all, p.a), min(p.gain-math.Log1p(float64(len(r.free)+1)/float64(len(m)+1)), 0)
	}
	room := int(math.Sqrt(2 * min(pairedSums, pairedWork/float64(r.frame.Rows)) / float64(r.classes())))
	var paired, unpaired model
	for _, t := range all {
		if r.interactions && t.width <= room {
			paired, room = append(paired, t), room-t.width
		} else {
			unpaired = append(unpaired, t)
		}
	}
	additions, err := r.screenPairs(ctx, paired, left)
	for _, t := range unpaired {
		if r.searches(t, t) && err == nil {
			var square []addition
			square, err = r.screenPairs(ctx, model{t}, left)
			additions = append(additions, square...)
		}
	}
	additions = slices.DeleteFunc(additions, func(p addition) bool { return m.has(p.a) && m.has(p.b) && m.has(r.productOf(p.a, p.b)) })
	for i, p := range additions {
		if additions[i].gain += brought[p.a]; p.a != p.b {
			additions[i].gain += brought[p.b]
		}
	}
	slices.SortStableFunc(additions, byGain)
	return additions, err
}

// screenPairs returns the additions of every product of some main effects. The
// scores of all pairs of features are one weighted Gram matrix for each class.
func (r *ranker) screenPairs(ctx context.Context, mains model, left *residuals) (additions []addition, _ error) {
	features := r.columns(mains)[len(r.intercept):]
	if len(features) == 0 {
		return nil, nil
	}
	grams, err := r.weightedGrams(ctx, features, left)
	if err != nil {
		return nil, err
	}
	scores, information := make([]float64, len(left.byClass)), grams[len(left.byClass)]
	gain := func(i, j int, centred float64) float64 {
		for class := range scores {
			scores[class] = higherScale * grams[class][linalg.Packed(i, j)]
		}
		return left.gain(scores, centred*higherScale*higherScale*information[linalg.Packed(i, j)])
	}
	top := 0 // where a's features start, as start is for b's
	for at, a := range mains {
		if r.searches(a, a) {
			// Centring takes a third from the variance of a Gaussian's square, and more from most.
			additions = append(additions, addition{a, a, gain(top, top, 0.5)})
		}
		start := 0
		for _, b := range mains[:at] {
			p := addition{a: a, b: b}
			for pair := range a.width * b.width {
				p.gain += gain(top+pair/b.width, start+pair%b.width, 1)
			}
			if start += b.width; r.searches(a, b) && (p.gain > 0 || at < allPairsMains) {
				additions = append(additions, p)
			}
		}
		top += a.width
	}
	return additions, nil
}

// weightedGrams returns, packed, Σ residual · x xᵀ for each class after the first,
// and then Σ variance · x² (x²)ᵀ, where x is a row of the features.
func (r *ranker) weightedGrams(ctx context.Context, features [][]float64, left *residuals) ([][]float64, error) {
	const maxParts = 32
	rows, size := r.frame.Rows, linalg.Triangle(len(features))
	parts := make([][]float64, max(1, min(maxParts, rows*size*r.classes()/chunkWork, maxHigherCells/(size*r.classes()))))
	err := r.options.Exec().Run(ctx, len(parts), func(_, part int) {
		parts[part] = make([]float64, size*r.classes())
		scratch := slices.Collect(slices.Chunk(make([]float64, 2*len(features)*screenedRows), screenedRows))
		for start, last := rows*part/len(parts), rows*(part+1)/len(parts); start < last; start += screenedRows {
			end := min(start+screenedRows, last)
			block := rowsOf(features, start, end)
			weighted, squares := rowsOf(scratch[:len(features)], 0, end-start), rowsOf(scratch[len(features):], 0, end-start)
			add := func(gram int, weights []float64, columns [][]float64) {
				for j, column := range columns {
					vec.Mul(weighted[j], column, weights[start:])
				}
				vec.AddGram(parts[part][gram*size:], weighted, columns)
			}
			for class, residual := range left.byClass {
				add(class, residual, block)
			}
			for j, column := range block {
				vec.Mul(squares[j], column, column)
			}
			add(len(left.byClass), left.variances, squares)
		}
	})
	if err != nil {
		return nil, err
	}
	for _, part := range parts[1:] {
		vec.Add(parts[0], parts[0], part)
	}
	return slices.Collect(slices.Chunk(parts[0], size)), nil
}

// shortlist adds to terms the best additions that fit in so many parameters. It
// also takes the first that promises a gain and is too wide for them. It returns
// apart the promising neighbours of base that are past a limit.
func (r *ranker) shortlist(terms, base model, additions []addition, parameters int) (_ model, tooLarge []model) {
	const leastFeatures = 8
	room := max(parameters/(r.classes()-1), leastFeatures)
	for tookWide := false; len(additions) > 0 && room > 0; additions = additions[1:] {
		p, t := additions[0], additions[0].a
		if p.b != nil {
			t = r.productOf(p.a, p.b)
		}
		wide := t.width > room
		if wide && (tookWide || p.gain < 0) {
			continue
		}
		if err := r.checkSize(base.with(t)); err != nil && p.gain > 0 {
			tooLarge = append(tooLarge, base.with(t))
		} else if grown := terms.with(t); err == nil && r.hasRoom(grown) {
			if terms, tookWide = grown, tookWide || wide; !wide {
				room -= t.width
			}
		}
	}
	return terms, tooLarge
}
