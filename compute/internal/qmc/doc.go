// Package qmc makes quasi-random points: points that are each uniform, and
// together are spread more evenly than chance would leave them.
//
// Coordinate j of point i is i · step_j + shift_j, modulo 1. The shifts are
// random, so replicates are independent and unbiased. The steps come from one
// search (search.go), and serve two rules:
//
//	[Lattice]   a power of two of points, all of which are used    lattice.go
//	[Sequence]  any number, of which every run is evenly spread    sequence.go
package qmc
