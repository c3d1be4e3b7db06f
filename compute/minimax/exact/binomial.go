package exact

import "math"

const epsilon = 0x1p-52

// smallRests holds stirlingRest where its series is not yet accurate.
var smallRests = func() (rests [16]float64) {
	for i := 1; i < len(rests); i++ {
		n := float64(i)
		rests[i] = math.Log(math.Gamma(n+1) * math.Exp(n) / (math.Pow(n, n) * math.Sqrt(2*math.Pi*n)))
	}
	return rests
}()

// stirlingRest returns ln n! − ln(√(2πn) (n/e)ⁿ) for n ≥ 1.
func stirlingRest(n float64) float64 {
	if n < float64(len(smallRests)) {
		return smallRests[int(n)]
	}
	x := 1 / (n * n)
	return (1.0/12 - x*(1.0/360-x*(1.0/1260-x*(1.0/1680-x/1188)))) / n
}

// logSplits returns ln C(a+b, a) to a few ulp. Differences of log factorials
// would lose a factor of ln(a+b).
func logSplits(a, b float64) float64 {
	if a == 0 || b == 0 {
		return 0
	}
	rest := math.Log((a+b)/(2*math.Pi*a*b))/2 + stirlingRest(a+b) - stirlingRest(a) - stirlingRest(b)
	return a*math.Log1p(b/a) + (b*math.Log1p(a/b) + rest)
}

// logDistinct returns ln(n! / ((n−k)! nᵏ)), the log probability that k draws from n things all differ.
func logDistinct(n, k float64) float64 {
	if k == n {
		return math.Log(2*math.Pi*n)/2 + stirlingRest(n) - n
	}
	share := k / n
	deviance := k + (n-k)*math.Log((n-k)/n)
	if share < 0.25 { // The two terms above cancel, so sum their series.
		deviance = 0
		for power, i := k*share, 2.0; power > epsilon*deviance; power, i = power*share, i+1 {
			deviance += power / (i * (i - 1))
		}
	}
	return stirlingRest(n) - stirlingRest(n-k) - math.Log((n-k)/n)/2 - deviance
}

// logBinomials returns ln C(n, k) for k from 0 to n.
func logBinomials(n int) []float64 {
	logs := make([]float64, n+1)
	for k := 1; k <= n/2; k++ {
		logs[k] = logSplits(float64(k), float64(n-k))
		logs[n-k] = logs[k]
	}
	return logs
}
