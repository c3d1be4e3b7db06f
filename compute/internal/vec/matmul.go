package vec

// A Matrix is a row-major view: element (i, j) is Data[i*Stride+j].
type Matrix struct {
	Data               []float64
	Rows, Cols, Stride int
}

// Dense views data as a matrix with no gaps between rows.
func Dense(data []float64, rows, cols int) Matrix { return Matrix{data, rows, cols, cols} }

// Zeros returns a new matrix of zeros.
func Zeros(rows, cols int) Matrix { return Dense(make([]float64, rows*cols), rows, cols) }

// Row returns row i.
func (m Matrix) Row(i int) []float64 { return m.Data[i*m.Stride:][:m.Cols] }

// Transpose sets dst to the transpose of src.
func Transpose(dst, src Matrix) {
	for i := range src.Rows {
		for j, value := range src.Row(i) {
			dst.Data[j*dst.Stride+i] = value
		}
	}
}

// MatMul sets c = a·b. Like the other products it runs along the rows of b and
// c, adds each element's terms in order, and needs c apart from a and b.
func MatMul(c, a, b Matrix) { product(&c, &a, &b, false, false) }

// MatMulAdd adds a·b to c.
func MatMulAdd(c, a, b Matrix) { product(&c, &a, &b, false, true) }

// MatTMul sets c = aᵀ·b.
func MatTMul(c, a, b Matrix) { product(&c, &a, &b, true, false) }

// MatTMulAdd adds aᵀ·b to c.
func MatTMulAdd(c, a, b Matrix) { product(&c, &a, &b, true, true) }

// tallTile is the number of rows that productTallAVX2 fills.
const tallTile = 4

func product(c, a, b *Matrix, transposed, add bool) {
	rows, terms, rowStep, termStep := a.Rows, a.Cols, a.Stride, 1
	if transposed {
		rows, terms, rowStep, termStep = a.Cols, a.Rows, 1, a.Stride
	}
	if rows != c.Rows || terms != b.Rows || b.Cols != c.Cols || !a.fits() || !b.fits() || !c.fits() {
		panic("vec: matrix shapes do not match")
	}
	if c.Cols == 0 {
		return
	}
	i := 0
	if useAVX2 && terms > 0 {
		for ; i+tallTile <= rows; i += tallTile {
			productTallAVX2(&c.Data[i*c.Stride], &a.Data[i*rowStep], &b.Data[0], c.Cols, terms, c.Stride, rowStep, termStep, b.Stride, add)
		}
		for ; i < rows; i++ {
			productRowAVX2(&c.Data[i*c.Stride], &a.Data[i*rowStep], &b.Data[0], c.Cols, terms, c.Stride, rowStep, termStep, b.Stride, add)
		}
	}
	for ; i < rows; i++ {
		if !add {
			clear(c.Row(i))
		}
		for term := range terms {
			Axpy(c.Row(i), a.Data[i*rowStep+term*termStep], b.Row(term))
		}
	}
}

func (m *Matrix) fits() bool {
	return m.Rows == 0 || m.Stride >= 0 && m.Cols >= 0 && (m.Rows-1)*m.Stride+m.Cols <= len(m.Data)
}
