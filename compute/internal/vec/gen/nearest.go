package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() { define("nearest", (*family).nearest) }

// nearest emits the search of a CodeBook; see there for the layout.
func (f *family) nearest() {
	const depth, wordBytes = 2, 8
	f.assembly("nearestAVX2", "(matches *uint32, codes *byte, tags *uint32, groups int, code *byte, width int)")
	matches, codes, tags, groups, code, width := f.loadParam("matches"), f.loadParam("codes"), f.loadParam("tags"), f.loadParam("groups"), f.loadParam("code"), f.loadParam("width")
	best := make([]reg.VecVirtual, depth)
	for i := range best {
		best[i] = f.YMM()
		f.VPCMPEQD(best[i], best[i], best[i])
	}

	f.Label("group")
	even, odd, at := f.zero(), f.zero(), f.GP64()
	f.XORQ(at, at)
	f.Label("word")
	word := f.YMM()
	f.VPBROADCASTQ(operand.Mem{Base: code, Index: at, Scale: 1}, word)
	for half, sum := range []reg.VecVirtual{even, odd} {
		distance := f.YMM()
		f.VPSADBW(operand.Mem{Base: codes, Disp: half * vectorBytes}, word, distance)
		f.VPADDQ(distance, sum, sum)
	}
	f.ADDQ(operand.U8(2*vectorBytes), codes)
	f.ADDQ(operand.U8(wordBytes), at)
	f.CMPQ(at, width)
	f.JLT(operand.LabelRef("word"))

	// Each 32-bit lane becomes distance<<16 | tag, and sinks to its rank.
	f.VPSLLQ(operand.U8(16), even, even)
	f.VPSLLQ(operand.U8(48), odd, odd)
	f.VPOR(operand.Mem{Base: tags}, even, even)
	f.VPOR(odd, even, even)
	for _, held := range best[:depth-1] {
		worse := f.YMM()
		f.VPMAXUD(even, held, worse)
		f.VPMINUD(even, held, held)
		even = worse
	}
	f.VPMINUD(even, best[depth-1], best[depth-1])
	f.ADDQ(operand.U8(vectorBytes), tags)
	f.DECQ(groups)
	f.JNZ(operand.LabelRef("group"))

	for i, held := range best {
		f.VMOVDQU(held, operand.Mem{Base: matches, Disp: i * vectorBytes})
	}
	f.VZEROUPPER()
	f.RET()
}
