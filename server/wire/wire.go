// Package wire writes replies: whole or in parts, and forecasts by hand, where
// there are too many for encoding/json.
package wire

import "strconv"

// AppendNumber appends the shortest text that reads back as the same finite number.
func AppendNumber(out []byte, value float64) []byte {
	return strconv.AppendFloat(out, value, 'g', -1, 64)
}

// AppendVector appends a list of finite numbers.
func AppendVector(out []byte, values []float64) []byte {
	out = append(out, '[')
	for i, value := range values {
		if i > 0 {
			out = append(out, ',')
		}
		out = AppendNumber(out, value)
	}
	return append(out, ']')
}
