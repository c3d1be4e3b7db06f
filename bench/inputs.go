package main

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"

	"github.com/xuri/excelize/v2"

	"github.com/regretd/regretd/compute"
)

// A shape describes a seeded table whose labels follow a softmax model.
type shape struct {
	numeric int
	// levels has an entry for each categorical column.
	levels  []int
	classes int
}

type sample struct {
	shape
	names  []string
	rows   [][]any
	labels []int
}

func (s shape) draw(rows int) sample {
	random := compute.Random(uint64(rows), uint64(s.numeric))
	drawn := sample{shape: s}
	for column := range s.numeric + len(s.levels) {
		drawn.names = append(drawn.names, fmt.Sprint("x", column))
	}
	for range rows {
		var row []any
		var signals []float64
		for column := range s.numeric {
			value := random.NormFloat64()
			row, signals = append(row, math.Round(value*1e4)/math.Pow10(4-column%3)), append(signals, value)
		}
		for _, levels := range s.levels {
			level := random.IntN(levels)
			row, signals = append(row, fmt.Sprintf("%c-level", 'a'+level)), append(signals, math.Cos(float64(level)*2))
		}
		label, best := 0, math.Inf(-1)
		for class := range s.classes {
			utility := -math.Log(random.ExpFloat64())
			for column, signal := range signals {
				utility += signal * math.Sin(float64(class*(column+1))) / 2
			}
			if utility > best {
				label, best = class, utility
			}
		}
		drawn.rows, drawn.labels = append(drawn.rows, row), append(drawn.labels, label)
	}
	return drawn
}

func (s sample) object(row int) map[string]any {
	object := map[string]any{}
	for column, name := range s.names {
		object[name] = s.rows[row][column]
	}
	return object
}

func (s sample) json(settings map[string]any) []byte {
	features := make([]any, len(s.rows))
	for row := range features {
		features[row] = s.object(row)
	}
	body := map[string]any{"features": features, "labels": s.labels}
	maps.Copy(body, settings)
	return jsonOf(body)
}

func (s sample) csv() []byte {
	var text bytes.Buffer
	for _, name := range s.names {
		text.WriteString(name + ",")
	}
	text.WriteString("y\n")
	for row, cells := range s.rows {
		for _, cell := range cells {
			fmt.Fprint(&text, cell, ",")
		}
		fmt.Fprintln(&text, s.labels[row])
	}
	return text.Bytes()
}

func (s sample) workbook() []byte {
	book := excelize.NewFile()
	defer book.Close()
	sheet, err := book.NewStreamWriter(book.GetSheetName(0))
	must(err)
	var header []any
	for _, name := range s.names {
		header = append(header, name)
	}
	must(sheet.SetRow("A1", append(header, "y")))
	for row, cells := range s.rows {
		must(sheet.SetRow(fmt.Sprint("A", row+2), append(slices.Clone(cells), s.labels[row])))
	}
	must(sheet.Flush())
	file, err := book.WriteToBuffer()
	must(err)
	return file.Bytes()
}

func (s sample) ndjson() (text []byte) {
	for row, label := range s.labels {
		text = append(append(text, jsonOf(map[string]any{"features": s.object(row), "label": label})...), '\n')
	}
	return text
}

func query(settings map[string]any) string {
	values := url.Values{}
	for name, value := range settings {
		values.Set(name, fmt.Sprint(value))
	}
	return "?" + values.Encode()
}
