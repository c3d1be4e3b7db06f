package table_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/csv"
	"github.com/regretd/regretd/compute/table/encode"
	"github.com/regretd/regretd/compute/table/internal/tabletest"
	tablejson "github.com/regretd/regretd/compute/table/json"
)

const benchRows, benchColumns = 100_000, 30

// benchValues are the kinds of cell that are timed.
var benchValues = []struct {
	name  string
	value func(*rand.Rand) string
}{
	{"short", func(r *rand.Rand) string {
		return strconv.FormatFloat(r.Float64()*[]float64{0.1, 1, 30, 1000}[r.IntN(4)], 'g', 4, 64)
	}},
	{"long", func(r *rand.Rand) string { return strconv.FormatFloat(r.NormFloat64(), 'g', -1, 64) }},
	{"words", func(r *rand.Rand) string { return []string{"yes", "no", "unsure"}[r.IntN(3)] }},
}

// benchLines returns rows in which cell formats each column's index and value.
func benchLines(value func(*rand.Rand) string, row string, cell func(j int, value string) string) []string {
	random, lines, cells := rand.New(rand.NewPCG(1, 1)), make([]string, benchRows), make([]string, benchColumns)
	for i := range lines {
		for j := range cells {
			cells[j] = cell(j, value(random))
		}
		lines[i] = fmt.Sprintf(row, strings.Join(cells, ","))
	}
	return lines
}

func bare(_ int, value string) string { return value }

func member(j int, value string) string {
	if value[0] > '9' {
		value = `"` + value + `"`
	}
	return fmt.Sprintf(`"x%d":%s`, j, value)
}

func benchCSV(value func(*rand.Rand) string) []byte {
	header := ""
	for j := range benchColumns {
		header += fmt.Sprintf("x%d,", j)
	}
	return []byte(header + "y\n" + strings.Join(benchLines(value, "%s,1\n", bare), ""))
}

func timeReading(b *testing.B, data []byte, read func() (*table.Table, error)) {
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := read(); err != nil {
			b.Fatal(err)
		}
	}
}

func timeJSON(b *testing.B, data []byte) {
	timeReading(b, data, func() (*table.Table, error) {
		bulk, _, err := tablejson.Split(data)
		if err != nil {
			return nil, err
		}
		return tablejson.Read(context.Background(), bulk, table.Options{Online: true}, compute.Options{})
	})
}

func BenchmarkRead(b *testing.B) {
	features := func(lines []string) []byte { return []byte(`{"features":[` + strings.Join(lines, ",") + `]}`) }
	for _, kind := range benchValues {
		b.Run("CSV/"+kind.name, func(b *testing.B) {
			data := benchCSV(kind.value)
			timeReading(b, data, func() (*table.Table, error) {
				return csv.Read(context.Background(), data, table.Options{Label: "y"}, compute.Options{})
			})
		})
		b.Run("objects/"+kind.name, func(b *testing.B) { timeJSON(b, features(benchLines(kind.value, "{%s}", member))) })
	}
	b.Run("CSV/wide", func(b *testing.B) {
		random, data := rand.New(rand.NewPCG(1, 1)), []byte(nil)
		const rows, columns = 6000, 384
		for j := range columns {
			data = fmt.Appendf(data, "x%d,", j)
		}
		data = append(data, "y\n"...)
		for range rows {
			for range columns {
				data = fmt.Append(data, math.Round(550*random.NormFloat64())/1e4, ",")
			}
			data = append(data, "1\n"...)
		}
		timeReading(b, data, func() (*table.Table, error) {
			return csv.Read(context.Background(), data, table.Options{Label: "y", Online: true}, compute.Options{})
		})
	})
	short := benchValues[0].value
	b.Run("lists/short", func(b *testing.B) { timeJSON(b, features(benchLines(short, "[%s]", bare))) })
	b.Run("objects/sparse", func(b *testing.B) { timeJSON(b, []byte(tabletest.SparseJSON(benchRows))) })
	b.Run("NDJSON/short", func(b *testing.B) {
		data, reader := []byte(strings.Join(benchLines(short, `{"features":[%s],"label":1}`+"\n", bare), "")), tabletest.LineReader(b, table.Options{})
		data = data[:bytes.LastIndexByte(data[:64<<10], '\n')]
		timeReading(b, data, func() (*table.Table, error) { return reader.Read(data) })
	})
	b.Run("NDJSON/lone", func(b *testing.B) {
		data, reader := []byte(`{"features":{"age":41.5,"site":"Oslo","fasted":true},"label":1,"id":"r7"}`), tabletest.LineReader(b, table.Options{})
		timeReading(b, data, func() (*table.Table, error) { return reader.Read(data) })
	})
}

func BenchmarkEncode(b *testing.B) {
	for _, kind := range benchValues {
		read := func(b *testing.B) *table.Table {
			return tabletest.CSV(b, string(benchCSV(kind.value)), table.Options{Label: "y"})
		}
		b.Run("rounds/"+kind.name, func(b *testing.B) {
			read := read(b)
			var features []online.Feature
			for b.Loop() {
				encoder, _ := encode.NewEncoder(table.Encoding{})
				for i := range read.Len() {
					features, _, _ = encoder.Encode(features[:0], read, i, true)
				}
			}
		})
		b.Run("matrix/"+kind.name, func(b *testing.B) {
			for read := read(b); b.Loop(); {
				if _, err := encode.NewMatrix(read, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run("stored/"+kind.name, func(b *testing.B) {
			var out []byte
			for read := read(b); b.Loop(); {
				for i := range read.Len() {
					out = read.AppendRow(out[:0], i)
				}
			}
		})
	}
}
