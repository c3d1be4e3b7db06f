package encode

import (
	"strings"

	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/terms"
)

// spellings indexes an Encoder's keys that hold capitals by their lower case. It
// catches up only when asked, so rows that come as JSON pay nothing for it.
type spellings struct {
	// first holds the index of the earliest such key.
	first map[string]int
	// indexed counts the keys that have been looked at.
	indexed int
}

// otherSpelling returns a learned level that differs only in letter case from
// that of a key which has not been learned.
func (e *Encoder) otherSpelling(key string) (level string, found bool) {
	s := &e.spellings
	if s.first == nil {
		s.first = map[string]int{}
	}
	for ; s.indexed < len(e.Keys); s.indexed++ {
		folded := clean.Fold(e.Keys[s.indexed])
		if _, taken := s.first[folded]; !taken && folded != e.Keys[s.indexed] {
			s.first[folded] = s.indexed
		}
	}
	learned := clean.Fold(key)
	if index, capitals := s.first[learned]; capitals {
		learned = e.Keys[index]
	}
	_, found = e.featureByKey[learned]
	_, level, _ = strings.Cut(learned, terms.KeySeparator)
	// A gap is marked by a key too, and is no spelling of a level such as Na.
	return level, found && level != missingText
}

// forget removes all but the first kept of the keys.
func (s *spellings) forget(keys []string, kept int) {
	for ; s.indexed > kept; s.indexed-- {
		if folded := clean.Fold(keys[s.indexed-1]); s.first[folded] == s.indexed-1 {
			delete(s.first, folded)
		}
	}
}
