package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A value is a node of an element-wise expression. Using one twice computes it once.
type value struct {
	args []*value
	// portable is a Go expression with a %s for each argument.
	portable string

	// The AVX2 form is exactly one of these.
	emit    func(f *family, args []operand.Op, dst reg.VecVirtual)
	lowered *value  // the same function, from simpler operations
	bits    *uint64 // a constant
	param   string  // a parameter of the kernel
}

func constant(x float64) *value {
	v := pattern(math.Float64bits(x))
	if !math.IsInf(x, 0) && !math.IsNaN(x) {
		v.portable = fmt.Sprintf("float64(%v)", x)
	}
	return v
}

func pattern(bits uint64) *value {
	return &value{bits: &bits, portable: fmt.Sprintf("math.Float64frombits(%#x)", bits)}
}

// inRegister returns op, loaded into a register if it is in memory.
func (f *family) inRegister(op operand.Op) operand.Op {
	if !operand.IsMem(op) {
		return op
	}
	loaded := f.YMM()
	f.VMOVUPD(op, loaded)
	return loaded
}

// binary is an instruction that computes a ∘ b and may take b from memory.
func binary(portable string, instruction func(*family, ...operand.Op), a, b *value) *value {
	return &value{args: []*value{a, b}, portable: portable, emit: func(f *family, args []operand.Op, dst reg.VecVirtual) {
		instruction(f, args[1], f.inRegister(args[0]), dst)
	}}
}

func add(a, b *value) *value { return binary("%s + %s", (*family).VADDPD, a, b) }
func sub(a, b *value) *value { return binary("%s - %s", (*family).VSUBPD, a, b) }
func mul(a, b *value) *value { return binary("%s * %s", (*family).VMULPD, a, b) }
func div(a, b *value) *value { return binary("%s / %s", (*family).VDIVPD, a, b) }

// larger and smaller pass on a NaN in b. One in a is not portable.
func larger(a, b *value) *value  { return binary("max(%s, %s)", (*family).VMAXPD, a, b) }
func smaller(a, b *value) *value { return binary("min(%s, %s)", (*family).VMINPD, a, b) }

// These work on the bits, and have no portable form: use them under derived.
func and(a, b *value) *value     { return binary("", (*family).VANDPD, a, b) }
func or(a, b *value) *value      { return binary("", (*family).VORPD, a, b) }
func xor(a, b *value) *value     { return binary("", (*family).VXORPD, a, b) }
func addBits(a, b *value) *value { return binary("", (*family).VPADDQ, a, b) }

func shift(instruction func(*family, ...operand.Op), a *value, by uint8) *value {
	return &value{args: []*value{a}, emit: func(f *family, args []operand.Op, dst reg.VecVirtual) {
		instruction(f, operand.U8(by), f.inRegister(args[0]), dst)
	}}
}

// derived is a function with a Go expression of its own and an AVX2 form built
// from other operations.
func derived(portable string, lowered *value, args ...*value) *value {
	return &value{args: args, portable: portable, lowered: lowered}
}

const signBit = 1 << 63

func neg(a *value) *value { return derived("-(%s)", xor(a, pattern(signBit)), a) }
func abs(a *value) *value { return derived("math.Abs(%s)", and(a, pattern(signBit-1)), a) }

func sqrt(a *value) *value {
	return &value{args: []*value{a}, portable: "math.Sqrt(%s)", emit: func(f *family, args []operand.Op, dst reg.VecVirtual) {
		f.VSQRTPD(args[0], dst)
	}}
}

// fma is a·b + c.
func fma(a, b, c *value) *value {
	return &value{args: []*value{a, b, c}, portable: "%s*%s + %s", emit: func(f *family, args []operand.Op, dst reg.VecVirtual) {
		f.VMOVUPD(args[0], dst)
		if operand.IsMem(args[1]) {
			f.VFMADD132PD(args[1], f.inRegister(args[2]), dst)
		} else {
			f.VFMADD213PD(args[2], args[1], dst)
		}
	}}
}

// less is the condition a < b, for choose.
func less(a, b *value) *value {
	const lessThanQuiet = 0x11
	return binary("%s < %s", func(f *family, ops ...operand.Op) {
		f.VCMPPD(append([]operand.Op{operand.U8(lessThanQuiet)}, ops...)...)
	}, a, b)
}

// choose is yes where the condition holds and no elsewhere.
func choose(condition, yes, no *value) *value {
	return &value{args: []*value{condition, yes, no}, portable: "pick(%s, %s, %s)", emit: func(f *family, args []operand.Op, dst reg.VecVirtual) {
		f.VBLENDVPD(args[0], args[1], f.inRegister(args[2]), dst)
	}}
}

// ordered lists the nodes that the roots need, each after its arguments.
func ordered(roots []*value, arguments func(*value) []*value) []*value {
	var order []*value
	seen := map[*value]bool{}
	var visit func(*value)
	visit = func(v *value) {
		if seen[v] {
			return
		}
		seen[v] = true
		for _, arg := range arguments(v) {
			visit(arg)
		}
		order = append(order, v)
	}
	for _, root := range roots {
		visit(root)
	}
	return order
}
