package design

import (
	"bytes"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/regretd/regretd/compute/internal/twofold"
)

// A decimal is mantissa × 10^exponent.
type decimal struct {
	mantissa int64
	exponent int
}

// isWhole reports whether x is a whole number that float64 holds exactly.
func isWhole(x float64) bool { return math.Abs(x) < 1<<53 && x == math.Trunc(x) }

// readDecimal returns the shortest decimal that rounds to x.
func readDecimal(x float64) decimal {
	if isWhole(x) {
		return decimal{int64(x), 0}
	}
	var buffer [32]byte
	text := strconv.AppendFloat(buffer[:0], math.Abs(x), 'e', -1, 64)
	mark := bytes.IndexByte(text, 'e')
	exponent, _ := strconv.Atoi(string(text[mark+1:]))
	d := decimal{exponent: exponent + 1}
	for _, digit := range text[:mark] {
		if digit != '.' {
			d = decimal{d.mantissa*10 + int64(digit-'0'), d.exponent - 1}
		}
	}
	if x < 0 {
		d.mantissa = -d.mantissa
	}
	return d
}

// A number is an arithmetic for elimination that knows its exact zeros. The
// zero value of T is 0.
type number[T any] interface {
	// from returns d, whose exponent is not positive.
	from(d decimal) T
	isZero() bool
	approximate() twofold.Number
	reciprocal() T
	// scale multiplies column by the receiver.
	scale(column []T)
	// subtract takes the receiver times source from target.
	subtract(target, source []T)
	// largest returns the place of the first entry of the largest size. It ignores the receiver.
	largest(column []T) int
}

// Residues are kept in Montgomery's form modulo a prime of no special shape, so
// that no natural determinant is a multiple of it.
const (
	prime        = 0x2b7e151628aed2fb
	primeInverse = 0x8d29a3aa74826833 // modulo 2^64
	residueOne   = 0x268996913495e119 // 2^64 modulo prime
)

func subtractResidues(a, b uint64) uint64 {
	difference, borrow := bits.Sub64(a, b, 0)
	return difference + prime&-borrow
}

func multiplyResidues(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	excess, _ := bits.Mul64(low*primeInverse, prime)
	return subtractResidues(high, excess)
}

// A withResidue is a twofold value beside the true one's residue modulo a prime,
// which tells an exact zero from a small number.
type withResidue struct {
	value   twofold.Number
	residue uint64
}

// negativePowers holds 10^−k for every k that two float64 values can differ by.
var negativePowers = sync.OnceValue(func() []withResidue {
	powers := make([]withResidue, 700)
	tenth := withResidue{twofold.Of(10), bits.Rem64(10, 0, prime)}.reciprocal()
	powers[0] = withResidue{twofold.Of(1), residueOne}
	for k := 1; k < len(powers); k++ {
		powers[k] = powers[k-1]
		tenth.scale(powers[k : k+1])
	}
	return powers
})

// from leaves the residue out of Montgomery's form. That scales all of them
// alike, which moves no zero.
func (withResidue) from(d decimal) withResidue {
	high := float64(d.mantissa)
	residue := uint64(d.mantissa)
	if d.mantissa < 0 {
		residue += prime
	}
	return withResidue{twofold.Number{High: high, Low: float64(d.mantissa - int64(high))}, residue}.times(negativePowers()[-d.exponent])
}

func (a withResidue) isZero() bool                { return a.residue == 0 }
func (a withResidue) approximate() twofold.Number { return a.value }

func (a withResidue) times(b withResidue) withResidue {
	return withResidue{a.value.Times(b.value).Minus(twofold.Number{}), multiplyResidues(a.residue, b.residue)}
}

func (a withResidue) reciprocal() withResidue {
	guess := twofold.Of(1 / a.value.High)
	excess := a.value.Times(guess).Minus(twofold.Of(1))
	inverse := withResidue{guess.Minus(guess.Times(excess)), residueOne}
	for power, square := uint64(prime-2), a.residue; power > 0; power >>= 1 {
		if power&1 == 1 {
			inverse.residue = multiplyResidues(inverse.residue, square)
		}
		square = multiplyResidues(square, square)
	}
	return inverse
}

func (a withResidue) scale(column []withResidue) {
	for i, x := range column {
		column[i] = x.times(a)
	}
}

func (a withResidue) subtract(target, source []withResidue) {
	target = target[:len(source)]
	for i := range source {
		from, to := &source[i], &target[i]
		if from.residue == 0 {
			continue
		}
		to.value = to.value.Minus(a.value.Times(from.value))
		to.residue = subtractResidues(to.residue, multiplyResidues(a.residue, from.residue))
		if to.residue == 0 {
			to.value = twofold.Number{}
		}
	}
}

func (withResidue) largest(column []withResidue) (place int) {
	most := 0.0
	for i := range column {
		if size := math.Abs(column[i].value.High); size > most {
			place, most = i, size
		}
	}
	return place
}

// A fraction is exact and slow. It serves where 31 digits are too few.
type fraction struct{ value *big.Rat }

func (fraction) from(d decimal) fraction {
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(-d.exponent)), nil)
	return fraction{new(big.Rat).SetFrac(big.NewInt(d.mantissa), power)}
}

func (a fraction) isZero() bool         { return a.value == nil || a.value.Sign() == 0 }
func (a fraction) reciprocal() fraction { return fraction{new(big.Rat).Inv(a.value)} }

func (a fraction) approximate() twofold.Number {
	if a.isZero() {
		return twofold.Number{}
	}
	return twofold.OfRat(a.value)
}

func (fraction) largest(column []fraction) int {
	sizes := make([]float64, len(column))
	for i, x := range column {
		sizes[i] = size(x)
	}
	return floats.MaxIdx(sizes)
}

func (a fraction) scale(column []fraction) {
	for i, x := range column {
		if !x.isZero() {
			column[i] = fraction{new(big.Rat).Mul(x.value, a.value)}
		}
	}
}

func (a fraction) subtract(target, source []fraction) {
	if a.isZero() {
		return
	}
	for i, x := range source {
		if x.isZero() {
			continue
		}
		result := new(big.Rat).Mul(a.value, x.value)
		if result.Neg(result); !target[i].isZero() {
			result.Add(result, target[i].value)
		}
		target[i] = fraction{result}
	}
}
