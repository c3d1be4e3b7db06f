package server

import (
	"cmp"
	"encoding/json"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/server/request"
	"github.com/regretd/regretd/server/wire"
)

const csvReplyType = wire.CSVType + "; charset=utf-8"

// wantsCSV reports whether the Accept header prefers CSV to JSON, and the table
// that it asks for, as in text/csv; table=forecasts.
func wantsCSV(w http.ResponseWriter, r *http.Request) (wanted bool, which string) {
	w.Header().Add("Vary", "Accept")
	best := 0.0
	for _, header := range r.Header.Values("Accept") {
		for entry := range strings.SplitSeq(header, ",") {
			mediaType, parameters, _ := mime.ParseMediaType(entry)
			quality, _ := strconv.ParseFloat(cmp.Or(parameters["q"], "1"), 64)
			if quality > best && (mediaType == wire.CSVType || mediaType == wire.JSONType) {
				best, wanted, which = quality, mediaType == wire.CSVType, parameters["table"]
			}
		}
	}
	return wanted, which
}

// csvTables lists those of each analysis, the usual one first. Each is the member
// of the JSON reply with that name.
var csvTables = map[string][]string{
	"fit":    {"weights", "tests", "forecasts", "fitted"},
	"select": {"ranking", "inclusion", "forecasts", "weights"},
	"audit":  {"weights"},
}

// tabular holds what the replies of api.Fit, api.Selection and api.Audit have in tables.
type tabular struct {
	Classes table.Classes
	Weights []struct {
		api.Coefficient
		Unbounded []bool
	}
	Tests             []api.TermTest
	Ranking           []api.Candidate
	Inclusion         []api.Inclusion
	Forecasts, Fitted [][]float64
	Model             *tabular
}

// writeAnalysis sends an analysis's JSON reply, or one of its tables if CSV is wanted.
func writeAnalysis(w http.ResponseWriter, r *http.Request, name string, reply []byte) error {
	tables := csvTables[name]
	wanted, which := wantsCSV(w, r)
	if !wanted || tables == nil {
		wire.Write(w, http.StatusOK, wire.JSONType, reply)
		return nil
	}
	if which = cmp.Or(which, tables[0]); !slices.Contains(tables, which) {
		return compute.Syntaxf("Accept asks for the table %.40q; this route has: %s", which, strings.Join(tables, ", "))
	}
	var result tabular
	if err := json.Unmarshal(reply, &result); err != nil {
		return err
	}
	wire.Write(w, http.StatusOK, csvReplyType, result.csv(which))
	return nil
}

func (t *tabular) csv(which string) (out []byte) {
	add := func(cells ...any) { out = wire.AppendRecord(out, cells...) }
	switch which {
	case "weights":
		return cmp.Or(t.Model, t).weights()
	case "tests":
		add("term", "parameters", "statistic", "p_value", "method")
		for _, test := range t.Tests {
			add(test.Term, test.Parameters, test.Statistic, test.PValue, test.Method)
		}
	case "ranking":
		add("terms", "parameters", "code_length", "delta", "loss", "regret", "search_cost", "error", "method", "converged", "separated", "aic", "bic")
		for _, c := range t.Ranking {
			add(cmp.Or(strings.Join(c.Terms, " + "), "1"), c.Parameters, c.CodeLength, c.Delta, c.Loss, c.Regret, c.SearchCost,
				c.Error, c.Method, c.Converged, c.Separated, c.Aic, c.Bic)
		}
	case "inclusion":
		add("term", "probability")
		for _, term := range t.Inclusion {
			add(term.Term, term.Probability)
		}
	default:
		forecasts := t.Forecasts
		if which == "fitted" {
			forecasts = t.Fitted
		}
		add(forecastHeads(t.Classes)...)
		for _, forecast := range forecasts {
			out = append(appendNumbers(out, forecast), '\n')
		}
	}
	return out
}

// weights has a row for each feature and each class after the first.
func (t *tabular) weights() []byte {
	out := wire.AppendRecord(nil, "name", "class", "value", "standard_error", "lower", "upper", "p_value", "odds_ratio", "note")
	for _, weight := range t.Weights {
		for k, value := range weight.Value {
			cells := []any{weight.Name, className(t.Classes, k+1), value, nil, nil, nil, nil, nil, nil}
			for j, values := range []*[]float64{weight.StandardError, weight.Lower, weight.Upper, weight.PValue, weight.OddsRatio} {
				if k < len(request.Value(values)) {
					cells[3+j] = (*values)[k]
				}
			}
			switch note := &cells[len(cells)-1]; {
			case request.Value(weight.Reference):
				*note = "reference"
			case request.Value(weight.Aliased):
				*note = "aliased"
			case k < len(weight.Unbounded) && weight.Unbounded[k]:
				*note = "unbounded"
			}
			out = wire.AppendRecord(out, cells...)
		}
	}
	return out
}

func className(classes table.Classes, class int) string {
	if classes.Names == nil {
		return strconv.Itoa(class)
	}
	return classes.Names[class]
}

func forecastHeads(classes table.Classes) (heads []any) {
	for class := range classes.Count {
		heads = append(heads, "p_"+className(classes, class))
	}
	return heads
}

func appendNumbers(out []byte, values []float64) []byte {
	for i, value := range values {
		if i > 0 {
			out = append(out, ',')
		}
		out = wire.AppendNumber(out, value)
	}
	return out
}

// writeForecastsCSV sends a row of probabilities for each row of a batch, a part
// at a time, with its id and status if it has them.
func (s *Server) writeForecastsCSV(w http.ResponseWriter, b *batch) {
	const partBytes = 64 << 10
	heads, hasStatus := forecastHeads(b.Classes), b.rows.HasIDs() && b.Statuses != nil
	if b.rows.HasIDs() {
		heads = slices.Insert(heads, 0, "id")
	}
	if hasStatus {
		heads = append(heads, "status")
	}
	w.Header().Set("Content-Type", csvReplyType)
	out := wire.AppendRecord(nil, heads...)
	for row := range b.Len() {
		if b.rows.HasIDs() {
			out = append(wire.AppendCell(out, b.rows.ID(row).Text), ',')
		}
		if b.hasForecast(row) {
			out = appendNumbers(out, b.Forecast(row))
		} else {
			out = append(out, strings.Repeat(",", b.Classes.Count-1)...)
		}
		if hasStatus {
			out = append(append(out, ','), b.Statuses[row].String()...)
		}
		if out = append(out, '\n'); len(out) >= partBytes || row == b.Len()-1 {
			if err := wire.Send(w, out); err != nil {
				s.problems.Abort(w, err)
			}
			out = out[:0]
		}
	}
}
