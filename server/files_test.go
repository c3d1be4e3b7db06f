package server

import (
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/server/request"
	"github.com/regretd/regretd/server/wire"
)

func gzipped(t *testing.T, text string, times int) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, text)
	must(t, errors.Join(err, w.Close()))
	return strings.Repeat(packed.String(), times)
}

func dosesWorkbook(t *testing.T) string {
	book := excelize.NewFile()
	for i, row := range [][]any{{"dose", "n"}, {0, 5}, {1, 5}, {2, 5}, {3, 5}} {
		must(t, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	data, err := book.WriteToBuffer()
	must(t, err)
	return data.String()
}

func TestEveryFormOfAFileGivesOneAnswer(t *testing.T) {
	s := start(t, Config{})
	post := func(query, contentType, body string, headers ...string) reply {
		return s.send(http.MethodPost, "/regret?count=n"+query, contentType, body, headers...)
	}
	awkward := strings.Replace(dosesCSV, "dose", `"Q1: dose, mg"`, 1)
	for name, r := range map[string]reply{
		"gzip":      post("", csvType, gzipped(t, dosesCSV, 1), "Content-Encoding", "gzip"),
		"TSV":       post("", "text/tab-separated-values", strings.ReplaceAll(dosesCSV, ",", "\t")),
		"workbook":  post("&sheet=Sheet1", wire.XLSXType, dosesWorkbook(t)),
		"backticks": post("&terms="+url.QueryEscape("`Q1: dose, mg`"), csvType, awkward),
		"skip":      post("&skip=1", csvType, strings.Replace(dosesCSV, "\n", "\nmg,people\n", 1)),
		"na":        post("&na=-99,.a&missing=drop", csvType, dosesCSV+"-99,5\n.a,5\n"),
	} {
		if got := decoded[api.Regret](r).Regret; math.Abs(got-dosesRegret) > 1e-9 {
			t.Errorf("%s gives %v", name, got)
		}
	}
	post("&terms="+url.QueryEscape("Q1: dose, mg"), csvType, awkward).expect(422, "backticks")
	post("", csvType, dosesWorkbook(t)).expect(415, ".xlsx")
	post("", csvType, gzipped(t, dosesCSV, 1)).expect(415, "Content-Encoding: gzip")
	post("", csvType, "$FL2@(#) IBM SPSS").expect(415, "SPSS")
	post("", csvType, dosesCSV, "Content-Encoding", "gzip").expect(400, "not gzip")
	post("", csvType, gzipped(t, dosesCSV, 1)[:30], "Content-Encoding", "gzip").expect(400, "cut short")
	post("", csvType, strings.ReplaceAll(dosesCSV, "\n", "")).expect(422, "--data-binary")
	post("", csvType, gzipped(t, strings.Repeat("1,0\n", 1<<18), request.MaxBodyBytes>>20+1), "Content-Encoding", "gzip").expect(413)
	s.send(http.MethodPost, "/regret", jsonType+"; charset=iso-8859-1", `{"features": [{"city": "Malmö"}]}`).expect(200, "Malmö")
	lines := s.send(http.MethodPost, "/predict", "application/jsonl", gzipped(t, `{"features": [1], "label": 1}`+"\n", 3), "Content-Encoding", "gzip")
	if got := len(decodedLines[api.ForecastLine](lines)); got != 3 {
		t.Errorf("%d lines were answered", got)
	}
}

func TestResultsComeAsCSVWithTextKeptAsText(t *testing.T) {
	s := start(t, Config{})
	const labelled = "id,=site,y\n@1,a,=1\n2,a,no\n3,b;=c,=1\n4,b;=c,no\n5,a,no\n"
	for _, c := range []struct {
		path, accept, body string
		rows               int
		cell               string
	}{
		{"/fit?ignore=id&", "text/csv", labelled, 3, "'=site=b;'=c"},
		{"/fit?ignore=id&", "application/json;q=0.5, text/csv; table=forecasts", labelled + "6,a,\n", 1, "p_=1"},
		{"/audit?ignore=id&", "text/csv", labelled, 3, "reference"},
		{"/select?ignore=id&candidate=&candidate==site&", "text/csv", labelled, 2, "'=site"},
		{"/predict?id=id&", "text/csv, */*", labelled, 5, "'@1"},
	} {
		r := s.send(http.MethodPost, c.path+"label=y", csvType, c.body, "Accept", c.accept).expect(200)
		records, err := csv.NewReader(strings.NewReader(r.text)).ReadAll()
		if err != nil || len(records) != 1+c.rows || !slices.Contains(slices.Concat(records...), c.cell) {
			t.Errorf("%s gives %s (%v)", c.path, r.text, err)
		}
	}
	s.send(http.MethodPost, "/audit?ignore=id&label=y", csvType, labelled, "Accept", "text/csv; table=tests").expect(400, "weights")
	s.send(http.MethodPost, "/audit?ignore=id&label=y", csvType, labelled, "Accept", "application/json, text/csv").expect(200, `"best_loss"`)
}
