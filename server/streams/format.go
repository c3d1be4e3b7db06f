package streams

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
)

// formatVersion ends every stored value, before its checksum. docs/storage.md
// describes the format. A new version must still read the blocks of the old.
const formatVersion = 1

// An event is what an entry records.
type event byte

const (
	learned   event = iota // a row came with its label
	waiting                // a row came with an id and no label
	labelled               // a waiting row got its label
	defaulted              // a waiting row got the default label
	expired                // a waiting row was dropped
	held                   // a waiting row got its label, and waits on for its turn to teach
	released               // a held row had its turn

	eventMask    = 0x0f
	numberIDFlag = 0x10
	softFlag     = 0x20
)

func (e event) hasLabel() bool { return e != waiting && e != expired }
func (e event) scores() bool   { return e.hasLabel() && e != released }
func (e event) teaches() bool  { return e.hasLabel() && e != held }
func (e event) follows() bool  { return e != learned && e != waiting }

// An entry is one event in a stream's log. Entries are numbered from 0. One that
// teaches is complete in itself, so that rounds can be read in a single pass.
type entry struct {
	event event
	// waited is the number of the waiting entry that this one follows.
	waited int64
	// deadline is when a waiting entry's window closes, in Unix milliseconds.
	deadline int64
	id       table.ID
	row      []byte
	label    online.Label
	forecast []float64
	// bound is the numerical error of the forecast, or 0.
	bound float64
}

// A block is a run of entries.
type block struct {
	start int64
	data  []byte
}

func (e *entry) appendTo(out []byte) []byte {
	tag := byte(e.event)
	if e.id.Number {
		tag |= numberIDFlag
	}
	if e.label.Soft != nil {
		tag |= softFlag
	}
	out = append(out, tag)
	switch {
	case e.event == waiting:
		out = binary.AppendUvarint(out, uint64(e.deadline))
	case e.event.follows():
		out = binary.AppendUvarint(out, uint64(e.waited))
	}
	if e.event == expired {
		return out
	}
	out = append(binary.AppendUvarint(out, uint64(len(e.id.Text))), e.id.Text...)
	out = append(binary.AppendUvarint(out, uint64(len(e.row))), e.row...)
	switch {
	case e.label.Soft != nil:
		out = appendFloats(out, e.label.Soft)
	case e.event.hasLabel():
		out = binary.AppendUvarint(out, uint64(e.label.Class))
	}
	// As a varint, the usual bound of 0 takes one byte.
	return binary.AppendUvarint(appendFloats(out, e.forecast), math.Float64bits(e.bound))
}

// decode appends the block's entries, whose rows share its memory.
func (b block) decode(entries []entry, classes int) ([]entry, error) {
	in := decoder{data: b.data}
	for len(in.data) > 0 {
		entries = append(entries, in.entry(classes))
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

func (d *decoder) entry(classes int) entry {
	tag := d.number()
	e := entry{event: event(tag & eventMask), label: online.Unlabelled}
	switch {
	case e.event > released:
		d.fail()
	case e.event == waiting:
		e.deadline = int64(d.number())
	case e.event.follows():
		e.waited = int64(d.number())
	}
	if e.event == expired {
		return e
	}
	e.id = table.ID{Text: string(d.bytes(d.number())), Number: tag&numberIDFlag != 0}
	e.row = d.bytes(d.number())
	switch {
	case tag&softFlag != 0:
		e.label.Soft = d.floats(classes)
	case e.event.hasLabel():
		class := d.number()
		if class >= uint64(classes) {
			d.fail()
		}
		e.label.Class = int(class)
	}
	e.forecast = d.floats(classes)
	e.bound = math.Float64frombits(d.number())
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

func (d *decoder) word() uint64 {
	if taken := d.bytes(8); taken != nil {
		return binary.LittleEndian.Uint64(taken)
	}
	return 0
}

func (d *decoder) floats(count int) []float64 {
	if len(d.spare) < count {
		d.spare = make([]float64, max(count, min(len(d.data)/8, 256)))
	}
	values := d.spare[:count:count]
	d.spare = d.spare[count:]
	for i := range values {
		values[i] = math.Float64frombits(d.word())
	}
	return values
}

func appendFloats(out []byte, values []float64) []byte {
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

func unseal(data []byte) ([]byte, error) {
	end := len(data) - sealBytes
	if end < 0 || crc32.Checksum(data[:end+1], castagnoli) != binary.LittleEndian.Uint32(data[end+1:]) {
		return nil, errors.New("its checksum is wrong")
	}
	if data[end] != formatVersion {
		return nil, fmt.Errorf("its format is version %d and this program knows %d", data[end], formatVersion)
	}
	return data[:end], nil
}
