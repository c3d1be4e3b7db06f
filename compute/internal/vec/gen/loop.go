package main

import (
	"fmt"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	lanes        = 4
	elementBytes = 8
	vectorBytes  = lanes * elementBytes
	// spareRegisters is what is left of 16 after a mask and two temporaries.
	spareRegisters = 13
)

// A loop emits a kernel's AVX2 form: several vectors at a time, interleaved to
// hide latency, then one at a time, then the last few elements under a mask.
type loop struct {
	*family
	*kernel
	order  []*value
	index  reg.GPVirtual
	slices map[string]reg.Register
	// scalars are broadcast to the stack.
	scalars map[string]operand.Mem
	totals  []reg.VecVirtual
}

func (v *value) vectorArguments() []*value {
	if v.lowered != nil {
		return []*value{v.lowered}
	}
	return v.args
}

func (f *family) vectorLoop(k *kernel) {
	l := &loop{
		family: f, kernel: k, order: ordered(k.results(), (*value).vectorArguments),
		index: f.GP64(), slices: map[string]reg.Register{}, scalars: map[string]operand.Mem{},
	}
	left := f.loadParam("length")
	for _, p := range k.params {
		if p.isSlice {
			l.slices[p.name] = f.loadParam(p.name)
			continue
		}
		wide := f.YMM()
		f.VBROADCASTSD(f.paramAddress(p.name), wide)
		l.scalars[p.name] = f.AllocLocal(vectorBytes)
		f.VMOVUPD(wide, l.scalars[p.name])
	}
	unroll := max(1, min(4, spareRegisters/l.registersNeeded()))
	if k.total != nil {
		for range unroll {
			l.totals = append(l.totals, f.zero())
		}
	}
	f.XORQ(l.index, l.index)
	for _, vectors := range slices.Compact([]int{unroll, 1}) {
		f.repeatWhileAtLeast(fmt.Sprintf("by%d", vectors), left, vectors*lanes, func() {
			l.step(vectors, nil)
			f.ADDQ(operand.U32(vectors*vectorBytes), l.index)
		})
	}
	f.TESTQ(left, left)
	f.JZ(operand.LabelRef("done"))
	l.step(1, f.firstLanes(left))
	f.Label("done")
	if k.total != nil {
		l.returnTotal()
	}
	f.VZEROUPPER()
	f.RET()
}

// loadParam returns a register that holds a pointer or integer parameter.
func (f *family) loadParam(name string) reg.Register { return f.Load(f.Param(name), f.GP64()) }

func (f *family) paramAddress(name string) operand.Mem {
	basic, err := f.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

func (f *family) zero() reg.VecVirtual {
	zero := f.YMM()
	f.VXORPD(zero, zero, zero)
	return zero
}

// repeatWhileAtLeast runs body and takes step from left for as long as it can.
func (f *family) repeatWhileAtLeast(label string, left reg.Register, step int, body func()) {
	f.Label(label)
	f.CMPQ(left, operand.U32(step))
	f.JL(operand.LabelRef(label + "Done"))
	body()
	f.SUBQ(operand.U32(step), left)
	f.JMP(operand.LabelRef(label))
	f.Label(label + "Done")
}

// firstLanes returns a mask of the lanes below count.
func (f *family) firstLanes(count reg.Register) reg.VecVirtual {
	mask := f.YMM()
	f.VMOVQ(count, mask.AsX())
	f.VPBROADCASTQ(mask.AsX(), mask)
	f.VPCMPGTQ(f.vector([4]uint64{0, 1, 2, 3}), mask, mask)
	return mask
}

// load and save move a whole vector, or with a mask only some lanes.
func (f *family) load(from operand.Mem, mask, into reg.VecVirtual) {
	if mask == nil {
		f.VMOVUPD(from, into)
	} else {
		f.VMASKMOVPD(from, mask, into)
	}
}

func (f *family) save(from operand.Op, mask reg.VecVirtual, into operand.Mem) {
	if mask == nil {
		f.VMOVUPD(from, into)
	} else {
		f.VMASKMOVPD(from, mask, into)
	}
}

// registersNeeded is the most values of one vector that are alive at once.
func (l *loop) registersNeeded() int {
	alive := map[*value]bool{}
	keep := func(values []*value) {
		for _, v := range values {
			if _, isScalar := l.scalars[v.param]; v.bits == nil && !isScalar {
				alive[v] = true
			}
		}
	}
	keep(l.results())
	most := max(len(alive), 1)
	for _, v := range slices.Backward(l.order) {
		delete(alive, v)
		keep(v.vectorArguments())
		most = max(most, len(alive))
	}
	if l.total != nil {
		most++
	}
	return most
}

func (l *loop) element(slice string, vector int) operand.Mem {
	return operand.Mem{Base: l.slices[slice], Index: l.index, Scale: 1, Disp: vector * vectorBytes}
}

func (l *loop) step(vectors int, mask reg.VecVirtual) {
	held := make([]map[*value]operand.Op, vectors)
	for vector := range held {
		held[vector] = map[*value]operand.Op{}
	}
	for _, v := range l.order {
		for vector, places := range held {
			places[v] = l.evaluate(v, places, vector, mask)
		}
	}
	for vector, places := range held {
		for _, s := range l.stores {
			l.save(l.inRegister(places[s.result]), mask, l.element(s.into.param, vector))
		}
		if l.total != nil {
			term := places[l.total]
			if mask != nil {
				masked := l.YMM()
				l.VANDPD(term, mask, masked)
				term = masked
			}
			l.VADDPD(term, l.totals[vector], l.totals[vector])
		}
	}
}

func (l *loop) evaluate(v *value, places map[*value]operand.Op, vector int, mask reg.VecVirtual) operand.Op {
	if address, ok := l.scalars[v.param]; ok {
		return address
	}
	if v.bits != nil {
		return l.vector([4]uint64{*v.bits, *v.bits, *v.bits, *v.bits})
	}
	if v.lowered != nil {
		return places[v.lowered]
	}
	result := l.YMM()
	if v.param != "" {
		l.load(l.element(v.param, vector), mask, result)
		return result
	}
	var args []operand.Op
	for _, arg := range v.args {
		args = append(args, places[arg])
	}
	v.emit(l.family, args, result)
	return result
}

func (l *loop) returnTotal() {
	sum, upper := l.totals[0], l.XMM()
	for _, other := range l.totals[1:] {
		l.VADDPD(other, sum, sum)
	}
	l.VEXTRACTF128(operand.U8(1), sum, upper)
	l.VADDPD(upper, sum.AsX(), upper)
	l.VHADDPD(upper, upper, upper)
	result, err := l.ReturnIndex(0).Resolve()
	if err != nil {
		panic(err)
	}
	l.VMOVSD(upper, result.Addr)
}
