package vec

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestNearestMatchesSorting(t *testing.T) {
	const fill = 100
	bothForms(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(8, 1))
		var book CodeBook
		var codes [][]byte
		for round := range 250 {
			book.Widen(round, fill)
			query := make([]byte, book.Width)
			for i := range query {
				query[i] = byte(random.Uint32())
			}
			var got Matches
			book.Nearest(query, &got)

			var ranked [strata][]Match
			for index, code := range codes {
				code = append(slices.Clone(code), slices.Repeat([]byte{fill}, book.Width-len(code))...)
				distance := 0
				for i, stored := range code {
					distance += max(int(stored)-int(query[i]), int(query[i])-int(stored))
				}
				ranked[index%strata] = append(ranked[index%strata], Match(distance<<16+index))
			}
			for stratum, want := range ranked {
				want = append(want, NoMatch, NoMatch)
				slices.Sort(want)
				if got[stratum] != want[0] || got[strata+stratum] != want[1] || got.Best() > want[0] {
					t.Fatalf("round %d, stratum %d: got %x, want %x", round, stratum, got, want[:2])
				}
			}

			index := len(codes)
			if round%3 == 2 {
				index = random.IntN(index)
			} else {
				codes = append(codes, nil)
			}
			codes[index] = query
			book.Set(index, query)
		}
	})
}
