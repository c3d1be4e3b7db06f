package compute

import "math/rand/v2"

// Random returns the generator of stream number stream under seed.
func Random(seed, stream uint64) *rand.Rand {
	return rand.New(rand.NewPCG(Subseed(seed, stream), Subseed(stream, ^seed)))
}

// Subseed derives the seed of one part of a computation. Neighbouring
// arguments give unrelated results.
func Subseed(seed, part uint64) uint64 {
	return scramble(scramble(seed) + part)
}

// scramble is one step of SplitMix64 (Steele, Lea and Flood 2014).
func scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
