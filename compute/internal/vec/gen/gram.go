package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() { define("gram", (*family).dotTile) }

// dotTile emits the twelve inner products of three vectors with four others, over
// a positive multiple of four elements. Each load then feeds three or four products.
func (f *family) dotTile() {
	const height, width = 3, 4
	f.assembly("dotTileAVX2", "(dots *[3][4]float64, vectors *[7]*float64, length int)")
	table, vectors := f.loadParam("vectors"), make([]reg.Register, height+width)
	for i := range vectors {
		vectors[i] = f.GP64()
		f.MOVQ(operand.Mem{Base: table, Disp: i * elementBytes}, vectors[i])
	}
	sums := make([]reg.VecVirtual, height*width)
	for i := range sums {
		sums[i] = f.zero()
	}
	length, index := f.loadParam("length"), f.GP64()
	f.XORQ(index, index)
	load := func(vector int) reg.VecVirtual {
		loaded := f.YMM()
		f.VMOVUPD(operand.Mem{Base: vectors[vector], Index: index, Scale: elementBytes}, loaded)
		return loaded
	}

	f.Label("elements")
	left := []reg.VecVirtual{load(0), load(1), load(2)}
	for j := range width {
		right := load(height + j)
		for i := range height {
			f.VFMADD231PD(left[i], right, sums[i*width+j])
		}
	}
	f.ADDQ(operand.U8(lanes), index)
	f.CMPQ(index, length)
	f.JLT(operand.LabelRef("elements"))

	// Four sums of four lanes each become one vector of four totals.
	dots := f.loadParam("dots")
	for i := range height {
		s := sums[i*width:]
		f.VHADDPD(s[1], s[0], s[0])
		f.VHADDPD(s[3], s[2], s[2])
		f.VPERM2F128(operand.U8(0x20), s[2], s[0], s[1])
		f.VPERM2F128(operand.U8(0x31), s[2], s[0], s[3])
		f.VADDPD(s[1], s[3], s[0])
		f.VMOVUPD(s[0], operand.Mem{Base: dots, Disp: i * vectorBytes})
	}
	f.VZEROUPPER()
	f.RET()
}
