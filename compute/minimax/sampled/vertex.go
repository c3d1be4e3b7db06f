package sampled

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/internal/vec"
)

const (
	// dependentSine is the sine of the angle below which a row is taken to lie in a span.
	dependentSine = 1e-9
	// largePivot is the pivot after which the inverse has lost enough digits to be made afresh.
	largePivot = 1e3
	// endless stands for the length of a line that no class cuts short.
	endless = 1e100
)

// A tie says that in one round of the pool two classes have equal utilities. The
// ties of a round share their hub.
type tie struct{ place, hub, class int }

// A pooledRound is a round with its noise drawn.
type pooledRound struct {
	// number is its place among all the rounds.
	number int64
	cell   int
	ties   int
	// pair holds the only two classes that compete in it, if it is restricted.
	pair       [2]int
	restricted bool
}

// A vertex is all that defines a chain's state.
type vertex struct {
	ties []tie
	// pool holds the tied rounds, and a random sample of the others that may replace them.
	pool []pooledRound
	// noise has a row for each class and a column for each round of the pool.
	noise []float64
}

func (v *vertex) copyFrom(other *vertex) {
	v.ties, v.pool, v.noise = append(v.ties[:0], other.ties...), append(v.pool[:0], other.pool...), append(v.noise[:0], other.noise...)
}

// A chain is a Markov chain on the vertices of the regions, which moves as the
// simplex method does: it lets go of one tie, and slides along the line that the
// others leave until a new tie holds. A move touches only the pool, so its cost
// does not depend on the length of the table.
//
// A vertex with k ties also lies at right angles to the axes from k on, which
// makes as many constraints as parameters. Constraint i is tie i or axis i.
type chain struct {
	*arrangement
	vertex
	random *rand.Rand
	// tiedRounds counts the rounds that have a tie.
	tiedRounds int
	// axes are random and orthonormal. inverse is that of the constraints, so its
	// column i is the direction that changes constraint i alone.
	axes, inverse vec.Matrix
	// weights is where the vertex lies, and direction the line being followed.
	weights, direction, products []float64
	// features has a column for each round of the pool. utilities holds their logits
	// plus noise, and slopes how those change along the line, laid out like noise.
	features          vec.Matrix
	utilities, slopes []float64
	// least times a row's length is the smallest slope that is not rounding.
	least     float64
	pooled    map[int64]bool
	crossings []crossing
}

// A crossing is a tie that holds at some distance along the line.
type crossing struct {
	tie
	distance float64
}

func newChain(a *arrangement) *chain {
	size, places := a.parameters, a.poolSize()
	c := &chain{
		arrangement: a, axes: vec.Zeros(size, size), inverse: vec.Zeros(size, size), features: vec.Zeros(a.Dimension, places),
		weights: make([]float64, size), direction: make([]float64, size), products: make([]float64, size),
		utilities: make([]float64, a.Classes*places), slopes: make([]float64, a.Classes*places), pooled: map[int64]bool{},
	}
	c.pool, c.noise = make([]pooledRound, places), make([]float64, a.Classes*places)
	return c
}

// restart puts the chain at the origin, with new axes.
func (c *chain) restart(random *rand.Rand) {
	c.random, c.ties = random, c.ties[:0]
	clear(c.pool)
	var axes [][]float64
	for i := range c.parameters {
		axis := c.axes.Row(i)
		fillNormal(axis, random)
		for range 2 { // The second pass removes the rounding of the first.
			vec.Orthogonalise(axis, axes, nil)
		}
		vec.Scale(axis, 1/floats.Norm(axis, 2), axis)
		axes = append(axes, axis)
	}
	c.refill(1)
}

func fillNormal(dst []float64, random *rand.Rand) {
	for i := range dst {
		dst[i] = random.NormFloat64()
	}
}

// refill draws new rounds for the places of the pool that have no tie. Each is
// restricted with the given chance.
func (c *chain) refill(restricted float64) {
	clear(c.pooled)
	for _, t := range c.ties {
		c.pooled[c.pool[t.place].number] = true
	}
	c.tiedRounds = len(c.pooled)
	whole, next := len(c.pool) == int(c.rounds), int64(0)
	for place := range c.pool {
		r := &c.pool[place]
		if r.ties > 0 {
			continue
		}
		for taken := true; taken; taken = c.pooled[r.number] {
			if r.number, next = next, next+1; !whole {
				r.number = c.random.Int64N(c.rounds)
			}
		}
		c.pooled[r.number] = true
		r.cell = c.cellOf(r.number)
		c.drawNoise(place, c.random)
		c.restrictUntied(r, restricted)
	}
	c.rebuild()
}

// drawNoise gives a round of the pool standard Gumbel noise.
func (v *vertex) drawNoise(place int, random *rand.Rand) {
	for at := place; at < len(v.noise); at += len(v.pool) {
		v.noise[at] = -math.Log(random.ExpFloat64())
	}
}

func (c *chain) restrictUntied(r *pooledRound, chance float64) {
	if r.restricted = chance == 1 || c.random.Float64() < chance; r.restricted {
		first := c.random.IntN(c.Classes)
		r.pair = [2]int{first, (first + 1 + c.random.IntN(c.Classes-1)) % c.Classes}
	}
}

// rebuild works everything else out from the vertex, which also removes the
// rounding that the moves have gathered.
func (c *chain) rebuild() {
	places := len(c.pool)
	for place, r := range c.pool {
		copyColumn(c.features, place, c.columns, r.cell)
	}
	vec.Transpose(c.inverse, c.axes)
	for i, t := range c.ties {
		c.setProducts(t)
		best := i
		for j := i; j < len(c.ties); j++ {
			if math.Abs(c.products[j]) > math.Abs(c.products[best]) {
				best = j
			}
		}
		c.products[i], c.products[best] = c.products[best], c.products[i]
		c.swapColumns(i, best)
		c.setDirection(i)
		c.pivot(i)
	}
	clear(c.products)
	for i, t := range c.ties {
		c.products[i] = c.noise[t.class*places+t.place] - c.noise[t.hub*places+t.place]
	}
	for p := range c.weights {
		c.weights[p] = vec.Dot(c.inverse.Row(p), c.products)
	}
	c.setLogits(c.utilities, c.weights, c.features)
	vec.Add(c.utilities, c.utilities, c.noise)
}

func (c *chain) swapColumns(i, j int) {
	for p := 0; p < c.parameters && i != j; p++ {
		row := c.inverse.Row(p)
		row[i], row[j] = row[j], row[i]
	}
}

func (c *chain) setDirection(constraint int) {
	for p := range c.direction {
		c.direction[p] = c.inverse.Data[p*c.parameters+constraint]
	}
}

// follow sets the line to that along which one constraint changes.
func (c *chain) follow(constraint int) {
	c.setDirection(constraint)
	c.least = dependentSine * math.Sqrt(vec.Dot(c.direction, c.direction))
	c.setLogits(c.slopes, c.direction, c.features)
}

// moves reports whether a slope along the line, in a cell, is more than rounding.
func (c *chain) moves(slope float64, cell int) bool { return math.Abs(slope) > c.least*c.lengths[cell] }

// setProducts sets products to a tie's constraint times the inverse.
func (c *chain) setProducts(t tie) {
	row, products := columnsOf(c.features, t.place, t.place+1), vec.Dense(c.products, 1, c.parameters)
	clear(c.products)
	if t.class > 0 {
		vec.MatTMul(products, row, rowsOf(c.inverse, (t.class-1)*c.Dimension, c.Dimension))
		vec.Scale(c.products, -1, c.products)
	}
	if t.hub > 0 {
		vec.MatTMulAdd(products, row, rowsOf(c.inverse, (t.hub-1)*c.Dimension, c.Dimension))
	}
}

// pivot replaces a constraint, whose column is direction, by the one behind
// products. It returns the factor by which the determinant changes.
func (c *chain) pivot(constraint int) float64 {
	size, pivot := c.parameters, c.products[constraint]
	vec.Scale(c.products, -1/pivot, c.products)
	vec.MatMulAdd(c.inverse, vec.Dense(c.direction, size, 1), vec.Dense(c.products, 1, size))
	for p, x := range c.direction {
		c.inverse.Data[p*size+constraint] = x / pivot
	}
	return pivot
}

// overtake returns the first class to overtake a round's leader between the
// vertex and a signed distance along the line, and where. Without one it returns −1.
func (c *chain) overtake(place, leader int, distance float64) (class int, at float64) {
	places, least := len(c.pool), math.Copysign(c.least*c.lengths[c.pool[place].cell], distance)
	utilities, slopes := c.utilities[place:], c.slopes[place:]
	utility, slope := utilities[leader*places], slopes[leader*places]
	class = -1
	for other := 0; other < len(utilities); other += places {
		if lead, gain := math.Abs(utility-utilities[other]), slopes[other]-slope; (gain-least)*distance > lead {
			class, distance = other/places, lead/gain
		}
	}
	return class, distance
}

// stays reports whether a round's leader stays ahead between two ends. It is the quick
// test that spares most calls of overtake.
func (c *chain) stays(place, leader int, ends *[2]crossing) bool {
	places, low, high := len(c.pool), ends[0].distance, ends[1].distance
	least := c.least * c.lengths[c.pool[place].cell]
	utilities, slopes := c.utilities[place:], c.slopes[place:][:len(c.utilities)-place]
	utility, slope := utilities[leader*places], slopes[leader*places]
	for other := 0; other < len(utilities); other += places {
		if lead, gain := math.Abs(utility-utilities[other]), slopes[other]-slope; (gain-least)*high > lead || (gain+least)*low > lead {
			return false
		}
	}
	return true
}

// segment returns the two ends of the part of the line on which the ties,
// all but one, go on leading their rounds. An end that is endless has the class −1.
func (c *chain) segment(except int) (ends [2]crossing) {
	ends = [2]crossing{{tie{class: -1}, -endless}, {tie{class: -1}, endless}}
	for i, t := range c.ties {
		if i == except || c.pool[t.place].restricted || c.stays(t.place, t.hub, &ends) {
			continue
		}
		for side := range ends {
			if class, at := c.overtake(t.place, t.hub, ends[side].distance); class >= 0 {
				ends[side] = crossing{tie{t.place, t.hub, class}, at}
			}
		}
	}
	return ends
}

// cross sets crossings to the ties that a round of the pool can add on the segment,
// and returns their total weight. The place after the pool's last stands for an axis.
func (c *chain) cross(place, axis int, ends *[2]crossing) (weight float64) {
	places := len(c.pool)
	c.crossings = c.crossings[:0]
	addIfInside := func(t tie, distance float64) {
		if ends[0].distance < distance && distance < ends[1].distance {
			c.crossings = append(c.crossings, crossing{t, distance})
		}
	}
	if place == places {
		addIfInside(tie{place: place}, -vec.Dot(c.axes.Row(axis), c.weights)/vec.Dot(c.axes.Row(axis), c.direction))
		return float64(len(c.crossings))
	}
	switch r := &c.pool[place]; {
	case r.ties > 0:
		for _, end := range ends {
			if end.class >= 0 && end.place == place {
				c.crossings = append(c.crossings, end)
			}
		}
		return float64(len(c.crossings)) / float64(r.ties+2)
	case r.restricted:
		first, second := r.pair[0]*places+place, r.pair[1]*places+place
		if gain := c.slopes[second] - c.slopes[first]; c.moves(gain, r.cell) {
			addIfInside(tie{place, r.pair[0], r.pair[1]}, (c.utilities[first]-c.utilities[second])/gain)
		}
	default:
		first := c.leader(place)
		if c.stays(place, first, ends) {
			return 0
		}
		for _, end := range ends {
			for leader := first; ; {
				class, at := c.overtake(place, leader, end.distance)
				if class < 0 {
					break
				}
				c.crossings, leader = append(c.crossings, crossing{tie{place, leader, class}, at}), class
			}
		}
	}
	// Each untied round of the pool stands for its share of all the untied rounds.
	return float64(len(c.crossings)) * float64(c.rounds-int64(c.tiedRounds)) / float64(places-c.tiedRounds)
}

// leader returns the class of a round of the pool that has the greatest utility.
func (c *chain) leader(place int) (leader int) {
	places := len(c.pool)
	top := c.utilities[place]
	for class := 1; class < c.Classes; class++ {
		utility := c.utilities[class*places+place]
		if utility > top {
			leader = class
		}
		top = max(top, utility)
	}
	return leader
}

// count adds to the number of ties of a round of the pool.
func (c *chain) count(place, change int) {
	if place < len(c.pool) {
		r := &c.pool[place]
		c.tiedRounds += min(r.ties+change, 1) - min(r.ties, 1)
		r.ties += change
	}
}

// move makes one Metropolis-Hastings step. If it may resize, an axis can replace
// a tie, or a tie the first axis.
func (c *chain) move(resize bool) {
	size, places := len(c.ties), len(c.pool)
	constraint, choices := c.random.IntN(c.parameters), places+1
	if !resize {
		constraint, choices = c.random.IntN(size), places
	}
	if constraint > size {
		return
	}
	old, axis := places, size
	if constraint < size {
		old, axis = c.ties[constraint].place, size-1
	}
	c.follow(constraint)
	c.count(old, -1)
	ends := c.segment(constraint)
	// The proposal is uniform among the places that have a crossing, as the old one does.
	oldWeight, weight := c.cross(old, axis, &ends), 0.0
	for tries := 0; weight == 0 && tries < places; tries++ {
		weight = c.cross(c.random.IntN(choices), axis, &ends)
	}
	if !(weight > oldWeight*c.random.Float64()) {
		c.count(old, 1)
		return
	}
	next := c.crossings[c.random.IntN(len(c.crossings))]
	vec.Axpy(c.weights, next.distance, c.direction)
	vec.Axpy(c.utilities, next.distance, c.slopes)
	if math.Abs(c.replace(constraint, axis, next.tie)) > largePivot {
		c.rebuild()
	}
}

// replace puts a tie, or the axis, in the place of a constraint. It returns the pivot.
func (c *chain) replace(constraint, axis int, t tie) (pivot float64) {
	if t.place == len(c.pool) {
		vec.MatMul(vec.Dense(c.products, 1, c.parameters), rowsOf(c.axes, axis, 1), c.inverse)
		pivot = c.pivot(constraint)
		if c.swapColumns(constraint, axis); constraint < axis {
			c.ties[constraint] = c.ties[axis]
		}
		c.ties = c.ties[:axis]
		return pivot
	}
	if c.pool[t.place].ties == 0 && c.random.IntN(2) == 0 {
		t.hub, t.class = t.class, t.hub
	}
	c.count(t.place, 1)
	if constraint == len(c.ties) {
		c.ties = append(c.ties, t)
	}
	c.ties[constraint] = t
	c.setProducts(t)
	return c.pivot(constraint)
}
