package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	define("square", func(f *family) {
		f.project()
		f.addOuter()
		f.kernel("WeightedSquares", "returns Σ x² · weight.", func(k *kernel) {
			x := k.slice("x")
			k.total = mul(mul(x, x), k.slice("weight"))
		})
		f.kernel("MatchMoments", "updates independent Gaussian weights after an observation of their product\nwith x. With gain = x · variance, it adds slope · gain to mean and takes\ncurvature · gain² from variance.", func(k *kernel) {
			x, mean, variance := k.slice("x"), k.slice("mean"), k.slice("variance")
			gain := mul(x, variance)
			k.set(mean, fma(gain, k.scalar("slope"), mean))
			k.set(variance, sub(variance, mul(mul(gain, gain), k.scalar("curvature"))))
		})
	})
}

// widestBand is the most vectors of a row that are held in registers.
const widestBand = 13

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
}

func (f *family) project() {
	f.assembly("projectAVX2", "(product, square, vector, x *float64, size int, support *uint8, count int) (linear, quadratic float64)")
	product, square, vector, x, size := f.loadParam("product"), f.loadParam("square"), f.loadParam("vector"), f.loadParam("x"), f.loadParam("size")
	support, count := f.loadParam("support"), f.loadParam("count")
	band, linear, quadratic := f.copyOf(x), f.zero(), f.zero()
	f.bands(size, []reg.Register{product, square, vector, band}, func(label string, width int) {
		sums := make([]reg.VecVirtual, width)
		for i := range sums {
			sums[i] = f.zero()
		}
		entry, row, element := f.GP64(), f.GP64(), f.YMM()
		f.XORQ(entry, entry)
		f.Label(label)
		f.MOVBQZX(operand.Mem{Base: support, Index: entry, Scale: 1}, row)
		f.CMPQ(row, size)
		f.JGE(operand.LabelRef(label + "Next"))
		f.VBROADCASTSD(operand.Mem{Base: x, Index: row, Scale: 8}, element)
		f.IMULQ(size, row)
		f.LEAQ(operand.Mem{Base: square, Index: row, Scale: 8}, row)
		for i, sum := range sums {
			f.VFMADD231PD(operand.Mem{Base: row, Disp: i * vectorBytes}, element, sum)
		}
		f.Label(label + "Next")
		f.INCQ(entry)
		f.CMPQ(entry, count)
		f.JLT(operand.LabelRef(label))
		for i, sum := range sums {
			elements := f.YMM()
			f.VMOVUPD(sum, operand.Mem{Base: product, Disp: i * vectorBytes})
			f.VMOVUPD(operand.Mem{Base: band, Disp: i * vectorBytes}, elements)
			f.VFMADD231PD(operand.Mem{Base: vector, Disp: i * vectorBytes}, elements, linear)
			f.VFMADD231PD(sum, elements, quadratic)
		}
	})
	both, upper := f.YMM(), f.XMM()
	f.VHADDPD(quadratic, linear, both)
	f.VEXTRACTF128(operand.U8(1), both, upper)
	f.VADDPD(both.AsX(), upper, upper)
	f.VZEROUPPER()
	f.Store(upper, f.Return("linear"))
	f.UNPCKHPD(upper, upper)
	f.Store(upper, f.Return("quadratic"))
	f.RET()
}

func (f *family) addOuter() {
	f.assembly("addOuterAVX2", "(square *float64, factor float64, x *float64, size int)")
	square, x, size := f.loadParam("square"), f.loadParam("x"), f.loadParam("size")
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
	f.VZEROUPPER()
	f.RET()
}
