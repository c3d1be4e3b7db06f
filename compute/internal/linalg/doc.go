// Package linalg holds the factorisations that the other packages share, each in
// a form that gonum lacks.
//
//   - cholesky.go factors many small matrices at once, one in each vector lane, and
//     survives singular ones. root.go writes one factor and its inverse out in full.
//   - qr.go takes a tall matrix a block of rows at a time, on all cores. basis.go
//     reads from it the directions in which the matrix is long, short or null.
//   - elimination.go inverts a matrix as its rows arrive, whatever their scales.
//
// A symmetric or triangular matrix is packed: it keeps its lower triangle, row by
// row. With several lanes, entry p of lane l is x[p*lanes+l].
//
// Exact ranks are package design's job.
package linalg
