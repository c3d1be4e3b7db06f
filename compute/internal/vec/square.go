package vec

// SquareMultiple is the number that the side of a square matrix must be a
// multiple of.
const SquareMultiple = 4

// Project sets product = xᵀ·square, and returns x·vector and x·product. The
// support lists, once each, the places where x may not be 0. Places past the end
// of x are ignored.
func Project(product, square, vector, x []float64, support []uint8) (linear, quadratic float64) {
	size := len(x)
	checkSquare(square, size)
	product, vector = product[:size], vector[:size]
	if useAVX2 && size > 0 && len(support) > 0 {
		return projectAVX2(&product[0], &square[0], &vector[0], &x[0], size, &support[0], len(support))
	}
	clear(product)
	for _, row := range support {
		if int(row) < size {
			Axpy(product, x[row], square[int(row)*size:])
		}
	}
	return Dot(x, vector), Dot(x, product)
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
