package vec

// pick is the portable form of a blend.
func pick(condition bool, yes, no float64) float64 {
	if condition {
		return yes
	}
	return no
}
