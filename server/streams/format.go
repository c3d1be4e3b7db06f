package streams

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"

	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
)

// formatVersion ends every stored value, before its checksum. docs/storage.md
// describes the format. A new version must still read the blocks of the old.
const formatVersion = 2

// blockBytes is the size at which a block is closed. Larger blocks are written
// faster, and each late label reads a whole one.
const blockBytes = 32 << 10

// An event is what an entry records.
type event byte

const (
	learned   event = iota // a row came with its label
	waiting                // a row came with an id and no label
	labelled               // a waiting row got its label
	defaulted              // a waiting row got the default label
	expired                // a waiting row was dropped
	queued                 // a waiting row got its label, and is taught after the rows before it
	dequeued               // a queued row was taught
	held                   // a label came before its row
	released               // a held label met its row, or was dropped
	blank                  // nothing: it keeps the number of an entry that was left out

	eventMask    = 0x0f
	numberIDFlag = 0x10
	softFlag     = 0x20
	countFlag    = 0x40
)

func (e event) scores() bool { return e == learned || e == labelled || e == defaulted || e == queued }
func (e event) teaches() bool {
	return e == learned || e == labelled || e == defaulted || e == dequeued
}
func (e event) waits() bool    { return e == waiting || e == held }
func (e event) follows() bool  { return e != learned && e != blank && !e.waits() }
func (e event) hasID() bool    { return e != expired && e != released && e != blank }
func (e event) hasRow() bool   { return e.hasID() && e != held }
func (e event) hasLabel() bool { return e.hasID() && e != waiting }

// An entry is one event in a stream's log. Entries are numbered from 0. One that
// scores or teaches is complete in itself, so rounds can be read in a single pass.
type entry struct {
	event event
	// waited is the number of the waiting or held entry that this one follows.
	waited int64
	// deadline is when a wait ends, in Unix milliseconds.
	deadline int64
	id       table.ID
	row      []byte
	// count is the row's weight, or 0 for the usual weight of 1.
	count    float64
	label    online.Label
	forecast []float64
	// bound is the numerical error of the forecast, or 0.
	bound float64
}

func (e *entry) weight() float64 { return cmp.Or(e.count, 1) }

// clone returns a copy that does not keep the entry's block in memory.
func (e *entry) clone() entry {
	c := *e
	c.row, c.forecast, c.label.Soft = bytes.Clone(e.row), slices.Clone(e.forecast), slices.Clone(e.label.Soft)
	return c
}

// bytes estimates the memory of a clone.
func (e *entry) bytes() int {
	const fixed = 160
	return fixed + len(e.id.Text) + len(e.row) + 8*(len(e.forecast)+len(e.label.Soft))
}

func (e *entry) appendTo(out []byte) []byte {
	tag := byte(e.event)
	if e.id.Number {
		tag |= numberIDFlag
	}
	if e.label.Soft != nil {
		tag |= softFlag
	}
	if e.weight() != 1 {
		tag |= countFlag
	}
	out = append(out, tag)
	switch {
	case e.event.waits():
		out = binary.AppendUvarint(out, uint64(e.deadline))
	case e.event.follows():
		out = binary.AppendUvarint(out, uint64(e.waited))
	}
	if !e.event.hasID() {
		return out
	}
	out = append(binary.AppendUvarint(out, uint64(len(e.id.Text))), e.id.Text...)
	out = append(binary.AppendUvarint(out, uint64(len(e.row))), e.row...)
	if tag&countFlag != 0 {
		out = appendFloats(out, e.count)
	}
	switch {
	case e.label.Soft != nil:
		out = appendFloats(out, e.label.Soft...)
	case e.event.hasLabel():
		out = binary.AppendUvarint(out, uint64(e.label.Class))
	}
	if !e.event.hasRow() {
		return out
	}
	// As a varint, the usual bound of 0 takes one byte.
	return binary.AppendUvarint(appendFloats(out, e.forecast...), math.Float64bits(e.bound))
}

// A block is a run of entries, written when the stream had so many classes.
type block struct {
	start   int64
	classes int
	data    []byte
}

// appendEntry adds an entry to the last of some blocks, or to a new one.
func appendEntry(blocks []block, number int64, classes int, e *entry) []block {
	if len(blocks) == 0 {
		blocks = append(blocks, block{number, classes, nil})
	} else if len(blocks[len(blocks)-1].data) >= blockBytes {
		blocks = append(blocks, block{number, classes, make([]byte, 0, blockBytes+blockBytes/8)})
	}
	last := &blocks[len(blocks)-1]
	last.data = e.appendTo(last.data)
	return blocks
}

// sealed returns the block as it is stored.
func (b block) sealed() []byte {
	return seal(binary.LittleEndian.AppendUint32(b.data, uint32(b.classes)))
}

// unsealBlock reverses sealed. A block of version 1 does not give its classes,
// which are those that the stream began with.
func unsealBlock(start int64, sealed []byte, firstClasses int) (block, error) {
	data, version, err := unseal(sealed)
	switch end := len(data) - 4; {
	case err != nil:
		return block{}, damaged("the block at entry %d: %v", start, err)
	case version == 1 || end < 0:
		return block{start, firstClasses, data}, nil
	default:
		return block{start, int(binary.LittleEndian.Uint32(data[end:])), data[:end]}, nil
	}
}

// decode appends the block's entries, whose rows share its memory. Classes that
// were added since get a probability of 0.
func (b block) decode(entries []entry, classes int) ([]entry, error) {
	in := decoder{data: b.data}
	for len(in.data) > 0 {
		entries = append(entries, in.entry(b.classes, classes))
	}
	if in.failed || len(b.data) == 0 {
		return nil, damaged("the block at entry %d is malformed", b.start)
	}
	return entries, nil
}

// A decoder reads stored values. After a failure it gives zeros.
type decoder struct {
	data   []byte
	failed bool
	// spare is room for floats, allocated many at a time.
	spare []float64
}

func (d *decoder) entry(stored, classes int) entry {
	tag := d.number()
	e := entry{event: event(tag & eventMask), label: online.Unlabelled}
	switch {
	case e.event > blank:
		d.fail()
	case e.event.waits():
		e.deadline = int64(d.number())
	case e.event.follows():
		e.waited = int64(d.number())
	}
	if !e.event.hasID() {
		return e
	}
	e.id = table.ID{Text: string(d.bytes(d.number())), Number: tag&numberIDFlag != 0}
	e.row = d.bytes(d.number())
	if tag&countFlag != 0 {
		e.count = d.float()
	}
	switch {
	case tag&softFlag != 0:
		e.label.Soft = padded(d.floats(stored), classes)
	case e.event.hasLabel():
		class := d.number()
		if class >= uint64(stored) {
			d.fail()
		}
		e.label.Class = int(class)
	}
	if e.event.hasRow() {
		e.forecast = padded(d.floats(stored), classes)
		e.bound = math.Float64frombits(d.number())
	}
	return e
}

func (d *decoder) fail() { d.data, d.failed = nil, true }

func (d *decoder) number() uint64 {
	value, size := binary.Uvarint(d.data)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.data = d.data[size:]
	return value
}

func (d *decoder) bytes(count uint64) []byte {
	if count > uint64(len(d.data)) {
		d.fail()
		return nil
	}
	taken := d.data[:count:count]
	d.data = d.data[count:]
	return taken
}

func (d *decoder) fixed64() uint64 {
	if taken := d.bytes(8); taken != nil {
		return binary.LittleEndian.Uint64(taken)
	}
	return 0
}

func (d *decoder) float() float64 { return math.Float64frombits(d.fixed64()) }

func (d *decoder) floats(count int) []float64 {
	if len(d.spare) < count {
		d.spare = make([]float64, max(count, min(len(d.data)/8, 256)))
	}
	values := d.spare[:count:count]
	d.spare = d.spare[count:]
	for i := range values {
		values[i] = d.float()
	}
	return values
}

func appendFloats(out []byte, values ...float64) []byte {
	for _, value := range values {
		out = binary.LittleEndian.AppendUint64(out, math.Float64bits(value))
	}
	return out
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// sealBytes is what seal adds.
const sealBytes = 5

// seal appends the version and a checksum.
func seal(data []byte) []byte {
	data = append(data, formatVersion)
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

func unseal(sealed []byte) (data []byte, version byte, err error) {
	end := len(sealed) - sealBytes
	if end < 0 || crc32.Checksum(sealed[:end+1], castagnoli) != binary.LittleEndian.Uint32(sealed[end+1:]) {
		return nil, 0, errors.New("its checksum is wrong")
	}
	if sealed[end] > formatVersion {
		return nil, 0, fmt.Errorf("its format is version %d and this program knows %d", sealed[end], formatVersion)
	}
	return sealed[:end], sealed[end], nil
}
