// Package twofold is arithmetic in twice the precision of float64.
package twofold

import (
	"math"
	"math/big"
)

// A Number is the unevaluated sum High + Low, good to about 31 digits (Dekker
// 1971). The zero value is 0.
type Number struct{ High, Low float64 }

// Of returns x.
func Of(x float64) Number { return Number{High: x} }

// OfRat returns the Number nearest to x.
func OfRat(x *big.Rat) Number {
	exact := new(big.Float).SetPrec(128).SetRat(x)
	high, _ := exact.Float64()
	if math.IsInf(high, 0) {
		return Of(high)
	}
	low, _ := exact.Sub(exact, big.NewFloat(high)).Float64()
	return Number{high, low}
}

// Float returns the nearest float64.
func (a Number) Float() float64 { return a.High + a.Low }

// Times returns a × b.
func (a Number) Times(b Number) Number {
	high := a.High * b.High
	return Number{high, math.FMA(a.High, b.High, -high) + (a.High*b.Low + a.Low*b.High)}
}

// Minus returns a − b, with High the nearest float64.
func (a Number) Minus(b Number) Number {
	high := a.High - b.High
	low := lost(a.High, -b.High, high) + (a.Low - b.Low)
	sum := high + low
	return Number{sum, low - (sum - high)}
}

// Plus adds x to a running sum, whose rounding errors gather in Low (Ogita, Rump
// and Oishi 2005).
func (a Number) Plus(x float64) Number {
	sum := a.High + x
	return Number{sum, a.Low + lost(a.High, x, sum)}
}

// PlusProduct adds x × y to a running sum.
func (a Number) PlusProduct(x, y float64) Number {
	product := float64(x * y) // The conversion forbids fusing it with the sum.
	sum := a.High + product
	return Number{sum, a.Low + math.FMA(x, y, -product) + lost(a.High, product, sum)}
}

// lost returns exactly what rounding took from sum = a + b.
func lost(a, b, sum float64) float64 {
	part := sum - a
	return (a - (sum - part)) + (b - part)
}
