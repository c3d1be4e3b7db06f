package numeral

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// checkNumber compares Scan with strconv and encoding/json.
func checkNumber(t *testing.T, text string) {
	want, err := strconv.ParseFloat(text, 64)
	valid := err == nil && strings.Trim(text, "0123456789+-.eE") == ""
	for mark, written := range map[byte]string{'.': text, ',': strings.NewReplacer(".", ",", ",", ".").Replace(text)} {
		if got, ok := Parse(written, mark); ok != valid || ok && math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%q gives %v, %v; strconv gives %v, %v", written, got, ok, want, err)
		}
	}
	_, end := Scan([]byte(text), 0, '.', true)
	if strict := end > 0 && end == len(text); strict != (valid && json.Valid([]byte(text))) {
		t.Fatalf("%q is taken as JSON: %v", text, strict)
	}
	padded := []byte("-1.5e3,7," + text + ",0.25,-1,2")
	if got, end := ScanShort(padded, 9, '.', ','); end > 0 && !strings.Contains(text, ",") && (!valid || got != want) {
		t.Fatalf("%q is read short as %v", text, got)
	}
	if _, end := ScanShortJSON(padded, 9); end > 0 && !json.Valid(padded[9:end]) {
		t.Fatalf("%q is read short as JSON", text)
	}
	written := string(Append(nil, want))
	if back, _ := strconv.ParseFloat(written, 64); valid && (back != want ||
		want != 0 && !strings.Contains(written, "e") && written != strconv.FormatFloat(want, 'f', -1, 64)) {
		t.Fatalf("%v is written as %s", want, written)
	}
}

func TestNumbersAreCorrectlyRounded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		value := random.NormFloat64() * math.Pow(10, float64(random.IntN(50)-25))
		checkNumber(t, strconv.FormatFloat(value, "efg"[random.IntN(3)], random.IntN(23)-1, 64))
		short := make([]byte, 1+random.IntN(9))
		for i := range short {
			short[i] = "000123456789..-+e /:\xca"[random.IntN(21)]
		}
		checkNumber(t, string(short))
		// The hardest numbers lie next to the midpoint of two neighbouring floats.
		middle := new(big.Float).SetPrec(60).Add(big.NewFloat(value), big.NewFloat(math.Nextafter(value, 0)))
		checkNumber(t, middle.SetMantExp(middle, -1).Text('e', 18))
	}
}

func TestThousandsAreReadOnlyWhereTheyCannotBeDecimals(t *testing.T) {
	// Each text is read with a point, a declared point and a declared comma.
	for text, want := range map[string]string{
		"1,234": "no 1234 1.234", "1,234.5": "1234.5 1234.5 no", "−1.234.567": "no no -1.234567e+06", "1.234,5": "no no 1234.5",
		"12\u202f345": "12345 12345 12345", "1'000,25": "no no 1000.25", "0,123": "no no 0.123", "1,23,456": "no no no",
		"1,234 567": "no no no", "1234 567": "no no no", "1 234.": "no no no", "--1 234": "no no no",
	} {
		var got []string
		for _, s := range []Format{{'.', false}, {'.', true}, {',', true}} {
			if value, ok := s.Parse(text); ok {
				got = append(got, fmt.Sprint(value))
			} else {
				got = append(got, "no")
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gives %v, want %s", text, got, want)
		}
	}
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"0", "-0.0", "+.5", "5.", "007", "1e22", "1e999", "4.9e-324", "9007199254740993",
		"4503599627370497.5", "0.000000000000000000000001", "18446744073709551616", "1e", "0x10", strings.Repeat("9", 400) + "e-399"} {
		f.Add(seed)
	}
	f.Fuzz(checkNumber)
}
