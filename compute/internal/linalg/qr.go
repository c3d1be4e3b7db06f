package linalg

import (
	"context"
	"math"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/internal/vec"
)

// A QR keeps a tall matrix A as the square upper triangle R with RᵀR = AᵀA.
// Working from the rows keeps directions that are down to 1e-16 of the longest,
// where AᵀA loses those below 1e-8. Rows arrive in blocks, so A is never stored.
type QR struct{ vec.Matrix }

// NewQR returns the factor of a matrix with size columns and no rows yet.
func NewQR(size int) QR { return QR{vec.Zeros(size, size)} }

// Absorb appends rows to A by Householder reflections. It takes them
// transposed, a column of A in each row of columns, and overwrites them.
func (f QR) Absorb(columns vec.Matrix) {
	for j := range f.Rows {
		column, row := columns.Row(j), f.Row(j)
		square := vec.Dot(column, column)
		if square < tinySquare {
			continue
		}
		length := -math.Copysign(math.Sqrt(row[j]*row[j]+square), row[j])
		head := row[j] - length
		for k := j + 1; k < f.Rows; k++ {
			other := columns.Row(k)
			share := (head*row[k] + vec.Dot(column, other)) / (length * head)
			row[k] += share * head
			vec.Axpy(other, share, column)
		}
		row[j] = length
	}
}

// tinySquare is the squared length below which a column counts as zero, well
// before underflow would spoil a reflection.
const tinySquare = 1e-290

// Merge appends the rows that other stands for.
func (f QR) Merge(other QR) {
	columns := vec.Zeros(f.Rows, f.Rows)
	vec.Transpose(columns, other.Matrix)
	f.Absorb(columns)
}

// AbsorbRow appends one row to A by Givens rotations, and overwrites it. The
// pivots that it changes come out positive.
func (f QR) AbsorbRow(row []float64) {
	for j := range row {
		if row[j] == 0 {
			continue
		}
		held := f.Row(j)
		length := math.Hypot(held[j], row[j])
		cos, sin := held[j]/length, row[j]/length
		for k := j; k < len(row); k++ {
			held[k], row[k] = cos*held[k]+sin*row[k], cos*row[k]-sin*held[k]
		}
	}
}

// dropPivot clears row j, and rotates all but its pivot into the rows below.
func (f QR) dropPivot(j int) {
	row := f.Row(j)
	clear(row[:j+1])
	f.AbsorbRow(row)
	clear(row)
}

// BlockRows is the number of rows that Absorb handles best.
const BlockRows = 256

// maxParts is the most cores that QROf uses. Each costs a QR.
const maxParts = 8

// QROf returns the factor of a matrix whose row i is written by fill, which may be
// called concurrently. No entry may be much above 1e100.
func QROf(ctx context.Context, exec compute.Executor, rows, size int, fill func(i int, row []float64)) (QR, error) {
	parts := make([]QR, min(1+rows/(8*max(size, BlockRows)), maxParts))
	err := exec.Run(ctx, len(parts), func(_, part int) {
		parts[part] = NewQR(size)
		start, end := rows*part/len(parts), rows*(part+1)/len(parts)
		row, block := make([]float64, size), make([]float64, size*min(end-start, BlockRows))
		for ; start < end && ctx.Err() == nil; start += BlockRows {
			columns := vec.Dense(block, size, min(end-start, BlockRows))
			for i := range columns.Cols {
				fill(start+i, row)
				for j, value := range row {
					block[j*columns.Cols+i] = value
				}
			}
			parts[part].Absorb(columns)
		}
	})
	if err != nil || ctx.Err() != nil {
		return QR{}, ctx.Err()
	}
	for _, part := range parts[1:] {
		parts[0].Merge(part)
	}
	return parts[0], nil
}

// Unit returns the power of two that brings largest to between ½ and 1, as far
// as that is finite. Scaling a column by it rounds nothing.
func Unit(largest float64) float64 {
	_, exponent := math.Frexp(largest)
	return math.Ldexp(1, -max(exponent, -1000))
}
