package vec

// Decimals holds the short numbers among the fields of a delimited text. The zero
// value is empty.
type Decimals struct {
	// Values holds each field's number, correctly rounded. It is NaN unless the field
	// has at most eight bytes and the form 12, -1.5 or .5.
	Values []float64
	// Bounds places the delimiters around each field, counting from the first field's
	// start. So it begins with −1.
	Bounds []int32
}

// Read cuts text[start:] at each delimiter, and reads up to so many fields. It only
// saves its caller time, so it has no portable form: it reads fewer near either end
// of the text, and none without AVX2.
func (d *Decimals) Read(text []byte, start, fields int, delimiter, mark byte) {
	// The kernels read whole blocks, and write past the entries that are wanted.
	const block, slack = 64, 80
	length := min(len(text)-start, 1<<30) / block * block
	if d.Values = d.Values[:0]; !useAVX2 || start < 8 || length <= 0 {
		return
	}
	if cap(d.Values) < fields+slack {
		d.Values, d.Bounds = make([]float64, 0, fields+slack), make([]int32, fields+slack)
	}
	bounds := d.Bounds[:cap(d.Bounds)]
	found := min(findBytesAVX2(&bounds[1], fields, &text[start], length, uint64(delimiter)), fields)
	bounds[0] = -1
	// The last group of four is filled out with places that are safe to read.
	clear(bounds[found+1 : found+5])
	parseDecimalsAVX2(&d.Values[:1][0], found, &text[start], &bounds[0], uint64(mark))
	d.Values, d.Bounds = d.Values[:found], bounds[:found+1]
}
