package encode

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
)

// MaxFeatures bounds the features that an Encoder remembers at one time.
const MaxFeatures = 1 << 20

// capacity is MaxFeatures, except in tests.
var capacity = MaxFeatures

const (
	// keySeparator joins the parts of a key. No name or level holds it.
	keySeparator = "\x00"
	// A longer key keeps its start and a hash of the whole.
	longestKey = 96
	// entryBytes is the memory that goes with a key, beside its text.
	entryBytes = 72
	// Uses count up to mostUses. inRow protects the current row's features from eviction.
	mostUses, inRow = 3, 0x80
)

// A dictionary numbers features by their keys. When it is full it evicts by the
// CLOCK rule: a hand sweeps round, takes one off each feature's count of recent
// uses, and stops at a count of 0. Features that keep coming therefore stay.
//
// A key lists a feature's columns and their values in turn. A number's value is
// empty, a tag's or a word's key ends in a separator, and the intercept's is empty.
type dictionary struct {
	Keys []string
	// Groups holds each feature's online.Feature.Column, an index into GroupKeys.
	Groups    []uint16
	GroupKeys []string
	Uses      []uint8
	Hand      int32

	index      map[string]int32
	groupIndex map[string]uint16
	keyBytes   int64
}

// A novelFeature is an entry of a row whose key has no index yet.
type novelFeature struct {
	key, group string
	entry      int
}

func (d *dictionary) reindex() {
	d.index, d.groupIndex, d.keyBytes = make(map[string]int32, len(d.Keys)), map[string]uint16{}, 0
	for i, key := range d.Keys {
		d.index[key], d.keyBytes = int32(i), d.keyBytes+int64(len(key))
	}
	for i, key := range d.GroupKeys {
		d.groupIndex[key] = uint16(i)
	}
}

// crowded reports whether eviction is near enough for uses to be worth counting.
func (d *dictionary) crowded() bool { return 2*len(d.Keys) > capacity }

func (d *dictionary) bytes() int64 {
	return d.keyBytes + entryBytes*int64(len(d.Keys)+len(d.GroupKeys))
}

// appendKeyed appends a feature whose key is in e.row.key, and reports whether it
// is known. group names the features that it belongs with.
func (e *Encoder) appendKeyed(out []online.Feature, kind online.Kind, value float64, group string) (_ []online.Feature, known bool) {
	key := e.row.key
	if len(key) > longestKey {
		key = fmt.Appendf(key[:longestKey-20], "…%016x", xxhash.Sum64(key))
	}
	feature := online.Feature{Kind: kind, Value: value}
	if feature.Index, known = e.Features.index[string(key)]; known {
		feature.Column = e.Features.Groups[feature.Index]
	} else {
		feature.Fresh = true
		e.row.novel = append(e.row.novel, novelFeature{string(key), group, len(out)})
	}
	return append(out, feature), known
}

// number gives indices to the novel features of the row that begins at out[start]:
// for good if learn is set, and otherwise on loan.
func (e *Encoder) number(out []online.Feature, start int, learn bool) error {
	d, novel := &e.Features, e.row.novel
	switch {
	case len(out)-start > capacity/2:
		return compute.Limitf("the row has %d features and the limit is %d", len(out)-start, capacity/2)
	case learn && e.limit > 0 && len(d.Keys)+len(novel) > e.limit:
		return compute.Limitf("the rows expand to more than %d features: %s", e.limit, e.remedy)
	}
	// Shorter keys come first, so that columns x1 to x500 are in order and their rows need no sorting.
	slices.SortFunc(novel, func(a, b novelFeature) int { return cmp.Or(len(a.key)-len(b.key), strings.Compare(a.key, b.key)) })
	keys, groups := len(d.Keys), len(d.GroupKeys)
	for i, n := range novel {
		out[n.entry].Index, out[n.entry].Column = int32(keys+i), d.group(n.group, out[n.entry].Kind)
	}
	if !learn {
		d.truncate(keys, groups)
		return nil
	}
	if len(novel) > 0 {
		e.undo = append(e.undo, func() { d.truncate(keys, groups) })
	}
	if d.crowded() {
		e.countUses(out[start:])
	}
	room := min(len(novel), capacity-keys)
	for _, n := range novel[:room] {
		d.index[n.key], d.keyBytes = int32(len(d.Keys)), d.keyBytes+int64(len(n.key))
		d.Keys, d.Groups, d.Uses = append(d.Keys, n.key), append(d.Groups, out[n.entry].Column), append(d.Uses, 0)
	}
	if room < len(novel) {
		e.evictFor(out, start, novel[room:])
	}
	return nil
}

// group returns the number of a group's features of one kind, and adds it if it
// is new. Groups past the last number share that one.
func (d *dictionary) group(name string, kind online.Kind) uint16 {
	var buffer [64]byte
	key := append(append(buffer[:0], byte(kind)), name...)
	number, known := d.groupIndex[string(key)]
	if !known {
		if number = uint16(len(d.GroupKeys)); number < math.MaxUint16 {
			d.GroupKeys = append(d.GroupKeys, string(key))
			d.groupIndex[d.GroupKeys[number]] = number
		}
	}
	return number
}

// truncate forgets all but the first features and groups.
func (d *dictionary) truncate(keys, groups int) {
	for _, key := range d.Keys[keys:] {
		delete(d.index, key)
		d.keyBytes -= int64(len(key))
	}
	for _, key := range d.GroupKeys[groups:] {
		delete(d.groupIndex, key)
	}
	d.Keys, d.Groups, d.Uses, d.GroupKeys = d.Keys[:keys], d.Groups[:keys], d.Uses[:keys], d.GroupKeys[:groups]
}

func (e *Encoder) countUses(row []online.Feature) {
	d := &e.Features
	for _, feature := range row {
		if index := feature.Index; !feature.Fresh && d.Uses[index] < mostUses {
			d.Uses[index]++
			e.undo = append(e.undo, func() { d.Uses[index]-- })
		}
	}
}

// evictFor gives the indices of stale features to novel ones of the row that
// begins at out[start].
func (e *Encoder) evictFor(out []online.Feature, start int, novel []novelFeature) {
	d, hand := &e.Features, e.Features.Hand
	e.undo = append(e.undo, func() { d.Hand = hand })
	for _, feature := range out[start:] {
		if int(feature.Index) < capacity {
			d.Uses[feature.Index] |= inRow
		}
	}
	for _, n := range novel {
		for ; d.Uses[d.Hand] != 0; d.Hand = (d.Hand + 1) % int32(capacity) {
			if index := d.Hand; d.Uses[index] < inRow {
				d.Uses[index]--
				e.undo = append(e.undo, func() { d.Uses[index]++ })
			}
		}
		index, key, group := d.Hand, d.Keys[d.Hand], d.Groups[d.Hand]
		e.undo = append(e.undo, func() { d.replace(index, key, group) })
		d.replace(index, n.key, out[n.entry].Column)
		out[n.entry].Index, d.Uses[index], d.Hand = index, inRow, (index+1)%int32(capacity)
	}
	for _, feature := range out[start:] {
		d.Uses[feature.Index] &^= inRow
	}
}

func (d *dictionary) replace(index int32, key string, group uint16) {
	delete(d.index, d.Keys[index])
	d.keyBytes += int64(len(key) - len(d.Keys[index]))
	d.index[key], d.Keys[index], d.Groups[index] = index, key, group
}

// FeatureName names a learned feature, as in "age", "class=crew:log(fare)" or,
// for the first of a list of numbers, "x0".
func (e *Encoder) FeatureName(index int32) string {
	key := e.Features.Keys[index]
	if key == "" {
		return InterceptName
	}
	if digits, isArray := strings.CutPrefix(key, keySeparator); isArray {
		place, _ := strconv.Atoi(digits)
		return arrayName(place)
	}
	var names []string
	for factor := range slices.Chunk(strings.Split(strings.ToValidUTF8(key, ""), keySeparator), 2) {
		name := e.factorName(factor[0])
		if len(factor) == 2 && factor[1] != "" {
			name += "=" + strings.TrimSpace(factor[1])
		}
		if name != "" {
			names = append(names, name)
		}
	}
	return strings.Join(names, ":")
}
