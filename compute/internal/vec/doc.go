// Package vec holds the vector primitives. Each has an AVX2 form and a portable
// twin, chosen at run time, which agree to rounding.
//
// An element-wise kernel works on as many elements as its first slice has; the
// others must be at least as long. It reads an element of every input before it
// writes that element, so an output may be an input. An element's result does
// not depend on its position or its neighbours.
//
// The kernels are generated: each is one expression in a file of ./gen, such as
// gen/basic.go, from which "go generate" writes both forms.
package vec

//go:generate go run ./gen
