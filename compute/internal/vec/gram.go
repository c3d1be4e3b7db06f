package vec

// AddGram adds a[i]·b[j] to entry (i, j) of a packed lower triangle, for j ≤ i.
// The vectors all have one length.
func AddGram(packed []float64, a, b [][]float64) {
	const height, width = 3, 4
	size, length := len(a), len(a[0])
	whole := length &^ 3
	if !useAVX2 {
		whole = 0
	}
	var dots [height][width]float64
	var vectors [height + width]*float64
	for top := 0; top < size; top += height {
		bottom := min(top+height, size)
		for left := 0; left < bottom; left += width {
			if whole > 0 {
				// A tile that overhangs the matrix repeats its last vector.
				for i := range height {
					vectors[i] = &a[min(top+i, size-1)][:length][0]
				}
				for j := range width {
					vectors[height+j] = &b[min(left+j, size-1)][:length][0]
				}
				dotTileAVX2(&dots, &vectors, whole)
			}
			for i := top; i < bottom; i++ {
				row, rest := packed[i*(i+1)/2:], a[i][whole:]
				for j := left; j < min(left+width, i+1); j++ {
					dot := dots[i-top][j-left]
					for k, x := range rest {
						dot += x * b[j][whole+k]
					}
					row[j] += dot
				}
			}
		}
	}
}
