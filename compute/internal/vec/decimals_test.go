package vec

import (
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestDecimalsMatchStrconv(t *testing.T) {
	if !useAVX2 {
		t.Skip("needs AVX2")
	}
	random, plain := rand.New(rand.NewPCG(3, 1)), regexp.MustCompile(`^-?\d*\.?\d+$`)
	var got Decimals
	for range 1000 {
		fields, longest := make([]string, 1+random.IntN(150)), 1+random.IntN(11)
		for i := range fields {
			field := make([]byte, random.IntN(longest))
			for j := range field {
				const alphabet = "00112233445566778899...--+e /:\n\xb1"
				field[j] = alphabet[random.IntN(len(alphabet))]
			}
			fields[i] = string(field)
		}
		text := "12345678" + strings.Join(fields, ";") + strings.Repeat(";", 64)
		got.Read([]byte(text), 8, len(fields), ';', '.')
		if len(got.Values) != len(fields) {
			t.Fatalf("read %d of %d fields", len(got.Values), len(fields))
		}
		for i, field := range fields {
			want := math.NaN()
			if len(field) <= 8 && plain.MatchString(field) {
				want, _ = strconv.ParseFloat(field, 64)
			}
			if math.Float64bits(got.Values[i]) != math.Float64bits(want) || text[8+got.Bounds[i]+1:8+got.Bounds[i+1]] != field {
				t.Fatalf("%q gives %v between %v", field, got.Values[i], got.Bounds[i:i+2])
			}
		}
	}
}
