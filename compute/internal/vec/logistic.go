package vec

// Logistic sets logSum = ln(1 + eᶻ), mean = 1/(1 + e⁻ᶻ) and variance =
// mean · (1 − mean), each to full relative accuracy. It needs variance apart from z.
func Logistic(logSum, mean, variance, z []float64) {
	TailOdds(variance[:len(logSum)], z)
	LogisticOfOdds(logSum, mean, variance, z, variance)
}
