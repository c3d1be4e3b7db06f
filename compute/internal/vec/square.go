package vec

// SquareMultiple is the number that the side of a square matrix must be a
// multiple of.
const SquareMultiple = 4

// SumRows sets dst = Σ factors[i] · row rows[i] of a square matrix whose side
// is len(dst): its product with a sparse vector, if it is symmetric.
func SumRows(dst, square []float64, rows []int32, factors []float64) {
	size := len(dst)
	checkSquare(square, size)
	factors = factors[:len(rows)]
	for _, row := range rows {
		_ = dst[row]
	}
	if useAVX2 && len(rows) > 0 {
		sumRowsAVX2(&dst[0], &square[0], size, &rows[0], &factors[0], len(rows))
		return
	}
	clear(dst)
	for i, row := range rows {
		Axpy(dst, factors[i], square[int(row)*size:])
	}
}

// AddOuter adds factor · x xᵀ to a square matrix whose side is len(x). With a
// factor of ±1 a symmetric matrix stays so to the last bit.
func AddOuter(square []float64, factor float64, x []float64) {
	size := len(x)
	checkSquare(square, size)
	if useAVX2 && size > 0 {
		addOuterAVX2(&square[0], factor, &x[0], size)
		return
	}
	for i, element := range x {
		Axpy(square[i*size:][:size], factor*element, x)
	}
}

func checkSquare(square []float64, size int) {
	if size%SquareMultiple != 0 || len(square) != size*size {
		panic("vec: the matrix is not a padded square")
	}
}
