package vec

import "math"

// A wide number is zero or at least 1, and has 16 bits of exponent and 48 of
// mantissa in the bits of a float64. Zero is 0, and order is that of float64.
// Sums of them hold counts up to 2^WideBits at the price of a few additions.
const (
	// WideOne is 1 as a wide number.
	WideOne = 0x1p-1015
	// WideBits limits the binary logarithm of a wide number.
	WideBits = 30000

	wideMantissa = 48
	wideBias     = 1023 << wideMantissa
)

// WideSum returns a + b for wide numbers, within 2⁻⁴⁹ of it.
func WideSum(a, b float64) float64 {
	x, y := math.Float64bits(a), math.Float64bits(b)
	high, low := max(x, y), min(x, y)
	if high == 0 {
		return 0
	}
	low = max(low, high-64<<wideMantissa)
	shift := high>>wideMantissa<<wideMantissa - wideBias
	sum := math.Float64frombits((high-shift)<<4) + math.Float64frombits((low-shift)<<4)
	return math.Float64frombits((math.Float64bits(sum)+8)>>4 + shift)
}

// WideLog returns the natural logarithm of a wide number.
func WideLog(x float64) float64 {
	if x == 0 {
		return math.Inf(-1)
	}
	bits := math.Float64bits(x) - math.Float64bits(WideOne)
	return float64(bits>>wideMantissa)*math.Ln2 + math.Log(1+float64(bits&(1<<wideMantissa-1))/(1<<wideMantissa))
}
