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
	manyLevels = 100
)

var (
	// At most earlyTrials are tried at once in the first trialRounds, then laterTrials.
	earlyTrials = int(float64(16))
	laterTrials = int(float64(6))
	trialRounds = int64(float64(2048))
	// A cross whose log Bayes factor is at least proof has shown its worth.
	promise     = float64(1)
	enoughPower = float64(24)
	proof       = float64(2.5)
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
func (c *crosses) rotate(learned int64, priors *priors, logits float64) (dropped []group) {
	slices.SortStableFunc(c.Waiting, func(a, b cross) int {
		return cmp.Or(cmp.Compare(a.Since, b.Since), cmp.Compare(b.Group.family(), a.Group.family()))
	})
	crowded, trials := len(c.Waiting) > laterTrials && c.Waiting[laterTrials].Since <= learned, 0
	kept := c.Used[:0]
	for _, used := range c.Used {
		found := priors.evidenceOf(used.Group)
		z, levels, rounds := found.score/math.Sqrt(found.information+tiny), found.weights/logits, learned-used.Since
		single := used.First == used.Second
		// A trial ends once an effect would have shown. It is cut short if others wait, or
		// for a pair whose levels hardly ever come twice. Ids are given much longer.
		over := found.power >= min(enoughPower, found.weights/2)
		switch {
		case single && levels > manyLevels:
			over = over || crowded && rounds > 64*trialRounds
		case crowded:
			over = true
		default:
			over = over || rounds > 2*trialRounds && 2*levels > float64(rounds)
		}
		switch {
		case z >= proof:
			if single && c.Categories[used.First-1].Unproven && levels > manyLevels {
				c.Categories[used.First-1].Unproven = false
				c.propose(used.First)
			}
		case over && z < promise && rounds >= max(trialRounds/2, learned/10):
			dropped, used.Since = append(dropped, used.Group), 6*learned
			c.Waiting = append(c.Waiting, used)
			continue
		default:
			trials++
		}
		kept = append(kept, used)
	}
	room := laterTrials
	if learned < trialRounds {
		room = earlyTrials
	}
	for c.Used = kept; trials < room && len(c.Used) < maxCrosses && len(c.Waiting) > 0 && c.Waiting[0].Since <= learned; trials++ {
		c.Waiting[0].Since = learned
		c.Used, c.Waiting = append(c.Used, c.Waiting[0]), c.Waiting[1:]
	}
	return dropped
}
