package main

import "math"

const (
	mantissaBits = 52
	exponentBias = 1023
	// ln 2 in two parts. Multiples of the first by an exponent are exact.
	ln2High = 0x1.62e42feep-1
	ln2Low  = math.Ln2 - ln2High
)

// exp is within 2 ulp. It gives 0 below −708.7 and +Inf above 709.4.
func exp(x *value) *value {
	// Adding this rounds to a whole number and leaves its biased form in the low bits.
	const rounder = 0x1.8p52 + exponentBias
	clamped := smaller(constant(709.8), larger(constant(-709.2), x))
	biased := fma(clamped, constant(math.Log2E), constant(rounder))
	power := sub(biased, constant(rounder))
	rest := fma(power, constant(-ln2Low), fma(power, constant(-ln2High), clamped))

	slope := economised(func(k int) float64 { return 1 / math.Gamma(float64(k+2)) }, -math.Ln2/2, math.Ln2/2, 10)
	mantissa := polynomial(rest, append([]float64{1}, slope...))
	return derived("math.Exp(%s)", mul(mantissa, shift((*family).VPSLLQ, biased, mantissaBits)), x)
}

// logNormal is the logarithm of a positive, finite, normal number, within 2 ulp.
func logNormal(x *value) *value {
	// Split x into 2^power · mantissa, with the mantissa between √½ and √2.
	low := math.Float64bits(math.Sqrt2 / 2)
	moved := addBits(x, pattern(math.Float64bits(1)-low))
	mantissa := addBits(and(moved, pattern(1<<mantissaBits-1)), pattern(low))
	power := sub(or(shift((*family).VPSRLQ, moved, mantissaBits), constant(0x1p52)), constant(0x1p52+exponentBias))

	ratio := div(sub(mantissa, constant(1)), add(mantissa, constant(1)))
	rest := twiceAtanh(ratio, 3-2*math.Sqrt2, 6)
	return derived("math.Log(%s)", fma(power, constant(ln2High), fma(power, constant(ln2Low), rest)), x)
}

// logarithm also takes zero, subnormal, negative and infinite numbers.
func logarithm(x *value) *value {
	const lift = 54
	tiny := less(x, constant(0x1p-1022))
	lifted := logNormal(choose(tiny, mul(x, constant(1<<lift)), x))
	ordinary := sub(lifted, and(tiny, constant(lift*math.Ln2)))
	zero, infinity := constant(0), constant(math.Inf(1))
	notPositive := choose(less(x, zero), constant(math.NaN()), constant(math.Inf(-1)))
	return derived("math.Log(%s)", choose(less(x, infinity), choose(less(zero, x), ordinary, notPositive), x), x)
}

// log1pUnit is ln(1 + x) for x from 0 to 1.
func log1pUnit(x *value) *value {
	return derived("math.Log1p(%s)", twiceAtanh(div(x, add(x, constant(2))), 1.0/3, 9), x)
}

// tailOdds is e^−|z|, the odds of the less likely of two classes.
func tailOdds(z *value) *value { return exp(neg(abs(z))) }

// softplus is ln(1 + eᶻ), given the tailOdds of z.
func softplus(z, odds *value) *value { return add(larger(constant(0), z), log1pUnit(odds)) }

// twiceAtanh is ln((1+x)/(1−x)) for |x| up to limit.
func twiceAtanh(x *value, limit float64, degree int) *value {
	series := economised(func(k int) float64 { return 2 / float64(2*k+3) }, 0, limit*limit, degree)
	square := mul(x, x)
	return fma(mul(polynomial(square, series), square), x, add(x, x))
}

// polynomial takes its coefficients from the constant term up.
func polynomial(x *value, coefficients []float64) *value {
	sum := constant(coefficients[len(coefficients)-1])
	for k := len(coefficients) - 2; k >= 0; k-- {
		sum = fma(sum, x, constant(coefficients[k]))
	}
	return sum
}

// economised cuts a power series to a degree with nearly the least error on an
// interval, by removing each higher term with a Chebyshev polynomial.
func economised(term func(k int) float64, low, high float64, degree int) []float64 {
	const extraTerms = 10
	coefficients := make([]float64, degree+1+extraTerms)
	for k := range coefficients {
		coefficients[k] = term(k)
	}
	for top := len(coefficients) - 1; top > degree; top-- {
		chebyshev := make([]float64, top+1)
		chebyshev[0] = coefficients[top]
		for i := range top {
			root := (low+high)/2 + (high-low)/2*math.Cos(math.Pi*(float64(i)+0.5)/float64(top))
			for k := i + 1; k > 0; k-- {
				chebyshev[k] = chebyshev[k-1] - root*chebyshev[k]
			}
			chebyshev[0] *= -root
		}
		for k, c := range chebyshev {
			coefficients[k] -= c
		}
	}
	return coefficients[:degree+1]
}
