package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	define("matmul", func(f *family) {
		f.product("productTallAVX2", 4, 2, 1)
		f.product("productRowAVX2", 1, 8, 4, 2, 1)
	})
}

// A strip is some rows of the product c = a·b. Steps are in bytes.
type strip struct {
	*family
	rows                                         int
	c, a, b, terms, cStep, rowStep, aStep, bStep reg.Register
}

// product emits a function that fills a strip with tiles of the given widths,
// in vectors, and its last columns under a mask.
func (f *family) product(name string, rows int, widths ...int) {
	f.assembly(name, "(c, a, b *float64, cols, terms, cStride, rowStep, termStep, bStride int, add bool)")
	step := func(name string) reg.Register {
		r := f.loadParam(name)
		f.SHLQ(operand.U8(3), r)
		return r
	}
	s := strip{f, rows, f.loadParam("c"), f.loadParam("a"), f.loadParam("b"), f.loadParam("terms"), step("cStride"), step("rowStep"), step("termStep"), step("bStride")}
	left := f.loadParam("cols")
	for _, width := range widths {
		label := fmt.Sprintf("by%d", width)
		f.repeatWhileAtLeast(label, left, width*lanes, func() {
			s.tile(label, width, nil)
			f.ADDQ(operand.U32(width*vectorBytes), s.b)
			f.ADDQ(operand.U32(width*vectorBytes), s.c)
		})
	}
	f.TESTQ(left, left)
	f.JZ(operand.LabelRef("done"))
	s.tile("last", 1, f.firstLanes(left))
	f.Label("done")
	f.VZEROUPPER()
	f.RET()
}

func (s strip) tile(label string, width int, mask reg.VecVirtual) {
	sums := make([]reg.VecVirtual, s.rows*width)
	for i := range sums {
		sums[i] = s.zero()
	}
	eachSum := func(move func(reg.VecVirtual, operand.Mem)) {
		row := s.copyOf(s.c)
		for i, sum := range sums {
			if i > 0 && i%width == 0 {
				s.ADDQ(s.cStep, row)
			}
			move(sum, operand.Mem{Base: row, Disp: i % width * vectorBytes})
		}
	}
	s.CMPB(s.paramAddress("add"), operand.U8(0))
	s.JE(operand.LabelRef(label + "Start"))
	eachSum(func(sum reg.VecVirtual, at operand.Mem) { s.load(at, mask, sum) })
	s.Label(label + "Start")

	a, b, left, thrice := s.copyOf(s.a), s.copyOf(s.b), s.copyOf(s.terms), s.GP64()
	s.LEAQ(operand.Mem{Base: s.rowStep, Index: s.rowStep, Scale: 2}, thrice)
	factors := []operand.Mem{{Base: a}, {Base: a, Index: s.rowStep, Scale: 1}, {Base: a, Index: s.rowStep, Scale: 2}, {Base: a, Index: thrice, Scale: 1}}
	s.Label(label + "Term")
	wide := make([]reg.VecVirtual, s.rows)
	for row := range wide {
		wide[row] = s.YMM()
		s.VBROADCASTSD(factors[row], wide[row])
	}
	for column := range width {
		loaded := s.YMM()
		s.load(operand.Mem{Base: b, Disp: column * vectorBytes}, mask, loaded)
		for row, factor := range wide {
			s.VFMADD231PD(loaded, factor, sums[row*width+column])
		}
	}
	s.ADDQ(s.aStep, a)
	s.ADDQ(s.bStep, b)
	s.DECQ(left)
	s.JNZ(operand.LabelRef(label + "Term"))
	eachSum(func(sum reg.VecVirtual, at operand.Mem) { s.save(sum, mask, at) })
}

func (f *family) copyOf(r reg.Register) reg.Register {
	duplicate := f.GP64()
	f.MOVQ(r, duplicate)
	return duplicate
}
