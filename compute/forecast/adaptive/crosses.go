package adaptive

import (
	"cmp"
	"math"
	"slices"
)

const (
	// maxCategories is the most columns whose levels are crossed.
	maxCategories = 63
	// maxCrosses is the most that are in use at once.
	maxCrosses = 48
	// Up to earlyTrials are tried at once in the first 2·crossTrial rounds, and then
	// laterTrials. A trial takes at least crossTrial rounds.
	earlyTrials = 16
	laterTrials = 6
	crossTrial  = 1024
	// A cross has shown its worth at a z-score of proof. It stays on trial while that is
	// over promise, or until the test has had enoughPower.
	proof       = 2.5
	promise     = 1
	enoughPower = 24
	// crossRetrial is the factor by which the rounds grow before a cross is tried again.
	crossRetrial = 6
	// trialWeights bounds the weights of the crosses on trial, above four classes.
	trialWeights = 1 << 14
	// Whole numbers with over manyLevels values are taken for ids.
	manyLevels = 100
)

// levelKeys has a key for the level of each category in a row, or 0. Place 0 is for
// the columns that are not categories, and is never read.
type levelKeys [maxCategories + 1]uint64

// A category is a column that has one level a row: a string, or a whole number.
type category struct {
	Column uint16
	// Unproven is set for whole numbers until they have helped as levels.
	Whole, Unproven bool
}

// A cross gives a term to each pair of levels of two categories. If both are the
// same column of whole numbers, it gives one to each of its values.
type cross struct {
	// First and Second are places in levelKeys.
	First, Second uint8
	Group         group
	// Since is the round at which a cross in use was taken up, and otherwise the
	// one from which it may be tried.
	Since int64
}

// crosses tries out the crosses a few at a time, and keeps those that help.
type crosses struct {
	Categories    []category
	Used, Waiting []cross
}

// find returns the place in levelKeys of a column of strings, or 0.
func (c *crosses) find(column uint16) uint8 {
	return uint8(slices.Index(c.Categories, category{Column: column}) + 1)
}

// add returns the place in levelKeys of a new category, or 0 if there is no room.
// Whole numbers may take only half of the places.
func (c *crosses) add(added category) uint8 {
	if len(c.Categories) == maxCategories || added.Whole && len(c.Categories) > maxCategories/2 {
		return 0
	}
	c.Categories = append(c.Categories, added)
	place := uint8(len(c.Categories))
	if added.Whole {
		c.Waiting = append(c.Waiting, cross{First: place, Second: place, Group: newGroup(wholeFamily, uint16(place), 0)})
	} else {
		c.propose(place)
	}
	return place
}

// propose crosses a category with the others that are known to have levels.
func (c *crosses) propose(place uint8) {
	for i, other := range c.Categories {
		if partner := uint8(i + 1); partner != place && !other.Unproven {
			c.Waiting = append(c.Waiting, cross{First: partner, Second: place, Group: newGroup(pairFamily, uint16(partner), uint16(place))})
		}
	}
}

// encode adds the terms of the crosses in use to a row.
func (c *crosses) encode(levels *levelKeys, r *row) {
	for i := range c.Used {
		used := &c.Used[i]
		if first, second := levels[used.First], levels[used.Second]; first != 0 && second != 0 {
			r.sparse = append(r.sparse, entry{term{combine(first+uint64(used.Group), second), used.Group}, 1})
		}
	}
}

// rotate ends the trials that have found nothing, starts others, and returns the
// groups that have gone out of use.
func (c *crosses) rotate(learned int64, priors *priors, logits int) (dropped []group) {
	// Whole numbers go before pairs that have waited as long.
	slices.SortStableFunc(c.Waiting, func(a, b cross) int {
		return cmp.Or(cmp.Compare(a.Since, b.Since), cmp.Compare(b.Group.family(), a.Group.family()))
	})
	crowded, trials := len(c.Waiting) > laterTrials && c.Waiting[laterTrials].Since <= learned, 0
	kept, spent := c.Used[:0], 0.0
	for _, used := range c.Used {
		found := priors.evidenceOf(used.Group)
		z, levels, rounds := found.score/math.Sqrt(found.information+tiny), found.weights/float64(logits), learned-used.Since
		ids := used.First == used.Second && levels > manyLevels
		// A trial ends once an effect would have shown. It is cut short if others wait, or
		// for a pair whose levels hardly ever come twice. Ids are given much longer, unless
		// they never do, like timestamps.
		over := found.power >= min(enoughPower, found.weights/2)
		if ids {
			over = over || crowded && rounds > 128*crossTrial || rounds > 8*crossTrial && levels > 0.97*float64(rounds)
		} else {
			over = over || crowded || rounds > 4*crossTrial && 2*levels > float64(rounds)
		}
		switch {
		case z >= proof:
			if column := &c.Categories[used.First-1]; ids && column.Unproven {
				column.Unproven = false
				c.propose(used.First)
			}
		case z < promise && (over && rounds >= max(crossTrial, learned/10) || logits > 4 && spent > trialWeights):
			dropped, used.Since = append(dropped, used.Group), crossRetrial*learned
			c.Waiting = append(c.Waiting, used)
			continue
		default:
			trials, spent = trials+1, spent+found.weights
		}
		kept = append(kept, used)
	}
	room := laterTrials
	if learned < 2*crossTrial {
		room = earlyTrials
	}
	for c.Used = kept; trials < room && (logits <= 4 || spent < trialWeights/2) && len(c.Used) < maxCrosses && len(c.Waiting) > 0 && c.Waiting[0].Since <= learned; trials++ {
		c.Waiting[0].Since = learned
		c.Used, c.Waiting = append(c.Used, c.Waiting[0]), c.Waiting[1:]
	}
	return dropped
}
