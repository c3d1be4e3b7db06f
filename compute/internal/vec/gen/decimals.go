package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	define("decimals", func(f *family) {
		f.findBytes()
		f.parseDecimals()
	})
}

// findBytes emits a search of 64-byte blocks that lists the places of a byte, until
// it has enough. It may write up to 72 entries more than it is asked for.
func (f *family) findBytes() {
	// So many places are written whether or not they exist, to save a mispredicted branch.
	const atOnce = 12
	f.assembly("findBytesAVX2", "(places *int32, enough int, text *byte, length int, wanted uint64) int")
	places, enough, text, length := f.loadParam("places"), f.loadParam("enough"), f.loadParam("text"), f.loadParam("length")
	wanted, at, found := f.everyByte("wanted"), f.GP64(), f.GP64()
	f.XORQ(at, at)
	f.XORQ(found, found)

	f.Label("block")
	f.PREFETCHT0(operand.Mem{Base: text, Index: at, Scale: 1, Disp: 4096}) // For the rows that follow.
	masks := []reg.GPVirtual{f.GP64(), f.GP64()}
	for half, mask := range masks {
		equal := f.YMM()
		f.VPCMPEQB(operand.Mem{Base: text, Index: at, Scale: 1, Disp: half * vectorBytes}, wanted, equal)
		f.VPMOVMSKB(equal, mask.As32())
	}
	mask, out, place := masks[0], f.GP64(), f.GP64()
	f.SHLQ(operand.U8(32), masks[1])
	f.ORQ(masks[1], mask)
	f.LEAQ(operand.Mem{Base: places, Index: found, Scale: 4}, out)
	f.POPCNTQ(mask, place)
	f.ADDQ(place, found)
	f.Label("list")
	for i := range atOnce {
		f.TZCNTQ(mask, place)
		f.ADDQ(at, place)
		f.MOVL(place.As32(), operand.Mem{Base: out, Disp: 4 * i})
		f.BLSRQ(mask, mask)
	}
	f.LEAQ(operand.Mem{Base: out, Disp: 4 * atOnce}, out)
	f.JNZ(operand.LabelRef("list"))

	f.ADDQ(operand.U8(2*vectorBytes), at)
	f.CMPQ(found, enough)
	f.JGE(operand.LabelRef("done"))
	f.CMPQ(at, length)
	f.JLT(operand.LabelRef("block"))
	f.Label("done")
	f.Store(found, f.ReturnIndex(0))
	f.VZEROUPPER()
	f.RET()
}

// everyByte returns a vector with a parameter's low byte in all its bytes.
func (f *family) everyByte(parameter string) reg.VecVirtual {
	v := f.YMM()
	f.VMOVQ(f.loadParam(parameter), v.AsX())
	f.VPBROADCASTB(v.AsX(), v)
	return v
}

// parseDecimals emits the reading of four fields at a time, each as the eight bytes
// that end with it. Field i lies between bounds[i] and bounds[i+1].
func (f *family) parseDecimals() {
	f.assembly("parseDecimalsAVX2", "(values *float64, count int, text *byte, bounds *int32, mark uint64)")
	values, count, text, bounds := f.loadParam("values"), f.loadParam("count"), f.loadParam("text"), f.loadParam("bounds")
	mark, zero := f.everyByte("mark"), f.zero()
	const ones, twoTo52 = 0x0101010101010101, 0x4330000000000000
	all := func(bits uint64) operand.Mem { return f.vector([4]uint64{bits, bits, bits, bits}) }
	// do returns "a instruction b" in a new register.
	do := func(a operand.Op, instruction func(...operand.Op), b operand.Op) reg.VecVirtual {
		result := f.YMM()
		instruction(b, a, result)
		return result
	}
	three := func(instruction func(a, b, c operand.Op)) func(...operand.Op) {
		return func(ops ...operand.Op) { instruction(ops[0], ops[1], ops[2]) }
	}
	and, or, xor, notAnd := three(f.VPAND), three(f.VPOR), three(f.VPXOR), three(f.VPANDN)
	// toFloat converts the low halves of the lanes.
	toFloat := func(whole reg.VecVirtual) reg.VecVirtual {
		f.VPBLENDD(operand.U8(0xaa), all(twoTo52), whole, whole)
		return do(whole, f.VSUBPD, all(twoTo52))
	}

	f.Label("four")
	word, upper, end := f.YMM(), f.XMM(), f.GP64()
	for half, pair := range []reg.Register{word.AsX(), upper} {
		last := operand.Mem{Base: text, Index: end, Scale: 1, Disp: -8}
		f.MOVL(operand.Mem{Base: bounds, Disp: 4 + 8*half}, end.As32())
		f.VMOVQ(last, pair)
		f.MOVL(operand.Mem{Base: bounds, Disp: 8 + 8*half}, end.As32())
		f.VPINSRQ(operand.U8(1), last, pair, pair)
	}
	f.VINSERTI128(operand.U8(1), upper, word, word)
	from, to, full := f.YMM(), f.YMM(), f.YMM()
	f.VPMOVSXDQ(operand.Mem{Base: bounds}, from)
	f.VPMOVSXDQ(operand.Mem{Base: bounds, Disp: 4}, to)
	f.VPCMPEQD(zero, zero, full)

	// These masks pick bytes. A field that is empty or too long has none.
	spare := do(do(from, f.VPSUBQ, to), f.VPADDQ, all(9))
	field := do(full, f.VPSLLVQ, do(spare, f.VPSLLQ, operand.U8(3)))
	minus := do(do(word, f.VPCMPEQB, all(ones*'-')), and, do(do(field, f.VPSLLQ, operand.U8(8)), notAnd, field))
	point := do(do(word, f.VPCMPEQB, mark), and, field)
	digits := do(word, xor, all(ones*'0'))
	isDigit := do(do(do(digits, f.VPMINUB, all(ones*9)), f.VPCMPEQB, digits), and, field)
	stray := do(do(do(minus, or, point), or, isDigit), xor, field)
	point = do(point, and, all(ones))
	before := do(point, f.VPADDQ, full)
	// Its top bit says that the field ends in a digit, with nothing stray and no second point.
	valid := do(do(do(do(point, and, before), or, stray), f.VPCMPEQQ, zero), and, isDigit)
	decimals := do(do(do(before, or, point), notAnd, all(ones)), three(f.VPSADBW), zero)

	// Digits before the point move up a byte, and neighbours join into pairs, fours and eights.
	digits = do(digits, and, isDigit)
	moved := do(do(do(point, f.VPCMPEQQ, zero), notAnd, before), and, digits)
	digits = do(do(digits, xor, moved), or, do(moved, f.VPSLLQ, operand.U8(8)))
	fours := do(do(digits, f.VPMADDUBSW, all(0x010a010a010a010a)), f.VPMADDWD, all(0x0001006400010064))
	mantissa := do(do(fours, f.VPMULUDQ, all(10000)), f.VPADDQ, do(fours, f.VPSRLQ, operand.U8(32)))
	power := do(decimals, f.VPERMD, f.vector([4]uint64{1 | 10<<32, 100 | 1000<<32, 10_000 | 100_000<<32, 1_000_000 | 10_000_000<<32}))
	value := do(toFloat(mantissa), f.VDIVPD, toFloat(power))
	value = do(value, xor, do(do(minus, f.VPCMPEQQ, zero), notAnd, all(1<<63)))
	f.VMOVDQU(all(math.Float64bits(math.NaN())), full)
	f.VBLENDVPD(valid, value, full, value)
	f.VMOVUPD(value, operand.Mem{Base: values})

	f.ADDQ(operand.U8(vectorBytes), values)
	f.ADDQ(operand.U8(16), bounds)
	f.SUBQ(operand.U8(4), count)
	f.JGT(operand.LabelRef("four"))
	f.VZEROUPPER()
	f.RET()
}
