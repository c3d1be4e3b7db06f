package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	define("square", func(f *family) {
		f.sumRows()
		f.addOuter()
	})
}

// widestBand is the most vectors of a row that are held in registers.
const widestBand = 12

// bands emits a loop over bands of the columns, each as wide as it can be. It
// advances the pointers past each band.
func (f *family) bands(size reg.Register, pointers []reg.Register, band func(label string, width int)) {
	left := f.copyOf(size)
	for width := widestBand; width > 0; width-- {
		label := fmt.Sprintf("by%d", width)
		f.repeatWhileAtLeast(label, left, width*lanes, func() {
			band(label+"Row", width)
			for _, pointer := range pointers {
				f.ADDQ(operand.U32(width*vectorBytes), pointer)
			}
		})
	}
	f.VZEROUPPER()
	f.RET()
}

func (f *family) sumRows() {
	f.assembly("sumRowsAVX2", "(dst, square *float64, size int, rows *int32, factors *float64, count int)")
	param := func(name string) reg.Register { return f.Load(f.Param(name), f.GP64()) }
	dst, square, size, rows, factors, count := param("dst"), param("square"), param("size"), param("rows"), param("factors"), param("count")
	f.bands(size, []reg.Register{dst, square}, func(label string, width int) {
		sums := make([]reg.VecVirtual, width)
		for i := range sums {
			sums[i] = f.zero()
		}
		term, row, factor := f.GP64(), f.GP64(), f.YMM()
		f.XORQ(term, term)
		f.Label(label)
		f.MOVLQSX(operand.Mem{Base: rows, Index: term, Scale: 4}, row)
		f.IMULQ(size, row)
		f.LEAQ(operand.Mem{Base: square, Index: row, Scale: 8}, row)
		f.VBROADCASTSD(operand.Mem{Base: factors, Index: term, Scale: 8}, factor)
		for i, sum := range sums {
			f.VFMADD231PD(operand.Mem{Base: row, Disp: i * vectorBytes}, factor, sum)
		}
		f.INCQ(term)
		f.CMPQ(term, count)
		f.JLT(operand.LabelRef(label))
		for i, sum := range sums {
			f.VMOVUPD(sum, operand.Mem{Base: dst, Disp: i * vectorBytes})
		}
	})
}

func (f *family) addOuter() {
	f.assembly("addOuterAVX2", "(square *float64, factor float64, x *float64, size int)")
	param := func(name string) reg.Register { return f.Load(f.Param(name), f.GP64()) }
	square, x, size := param("square"), param("x"), param("size")
	band, factor := f.copyOf(x), f.YMM()
	f.VBROADCASTSD(f.paramAddress("factor"), factor)
	f.bands(size, []reg.Register{square, band}, func(label string, width int) {
		held := make([]reg.VecVirtual, width)
		for i := range held {
			held[i] = f.YMM()
			f.VMULPD(operand.Mem{Base: band, Disp: i * vectorBytes}, factor, held[i])
		}
		index, row, element := f.GP64(), f.copyOf(square), f.YMM()
		f.XORQ(index, index)
		f.Label(label)
		f.VBROADCASTSD(operand.Mem{Base: x, Index: index, Scale: 8}, element)
		for i := range held {
			at, sum := operand.Mem{Base: row, Disp: i * vectorBytes}, f.YMM()
			f.VMOVUPD(at, sum)
			f.VFMADD231PD(held[i], element, sum)
			f.VMOVUPD(sum, at)
		}
		f.LEAQ(operand.Mem{Base: row, Index: size, Scale: 8}, row)
		f.INCQ(index)
		f.CMPQ(index, size)
		f.JLT(operand.LabelRef(label))
	})
}
