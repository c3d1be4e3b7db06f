package server

import (
	"bytes"
	"context"
	"net/http"
	"strconv"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/forecast"
	"github.com/regretd/regretd/server/pool"
	"github.com/regretd/regretd/server/wire"
)

// Forecasts are printed by hand, because printing them takes as long as making
// them: in chunks on idle cores, and a few chunks at a time, so that a long
// reply needs little memory and no worker waits for the client.
const (
	chunkNumbers = 8 << 10
	chunksAtOnce = 8
)

// A list is a member of the reply with an element for each row.
type list struct {
	name   string
	append func(out []byte, row int) []byte
}

// head begins the reply with the members that do not grow with the rows.
func (b *batch) head() []byte {
	out := append(append(make([]byte, 0, 256), `{"strategy":"`...), b.strategy...)
	if out = append(out, `","classes":`...); b.Classes.Names == nil {
		out = strconv.AppendInt(out, int64(b.Classes.Count), 10)
	} else {
		out = append(out, bytes.TrimSpace(wire.JSON(b.Classes))...)
	}
	out = strconv.AppendInt(append(out, `,"learned":`...), b.Learned, 10)
	out = wire.AppendNumber(append(out, `,"loss":`...), b.Loss)
	if b.strategy == forecast.Bayes {
		out = wire.AppendNumber(append(out, `,"error":`...), b.Error)
		out = wire.AppendNumber(append(out, `,"loss_error":`...), b.LossError)
	}
	read := readingOf(b.rows)
	if read.Dropped = unlessZero(b.Dropped); read != (reading{}) {
		members := wire.JSON(read)
		out = append(append(out, ','), members[len("{"):len(members)-len("}\n")]...)
	}
	return out
}

func (b *batch) lists() []list {
	lists := []list{{"forecasts", b.appendForecast}}
	if b.rows.HasIDs() {
		lists = append(lists, list{"ids", b.appendID})
		if b.Statuses != nil {
			lists = append(lists, list{"status", b.appendStatus})
		}
	}
	return lists
}

// writeForecasts sends a batch as api.Forecasts.
func (s *Server) writeForecasts(w http.ResponseWriter, r *http.Request, task *pool.Task, b *batch) {
	if wanted, _ := wantsCSV(w, r); wanted {
		s.writeForecastsCSV(w, b)
		return
	}
	rows, chunkRows := b.Len(), max(chunkNumbers/b.Classes.Count, 1)
	if rows <= chunkRows {
		out := b.head()
		for _, l := range b.lists() {
			out = l.appendRows(out, 0, rows, rows)
		}
		wire.Write(w, http.StatusOK, wire.JSONType, append(out, "}\n"...))
		return
	}
	w.Header().Set("Content-Type", wire.JSONType)
	var chunks [chunksAtOnce][]byte
	err := wire.Send(w, b.head())
	for _, l := range b.lists() {
		for first := 0; first < rows && err == nil; first += chunksAtOnce * chunkRows {
			group := chunks[:min(chunksAtOnce, (rows-first+chunkRows-1)/chunkRows)]
			err = task.Do(r.Context(), pool.Small, func(ctx context.Context, options compute.Options) error {
				return options.Exec().Run(ctx, len(group), func(_, i int) {
					start := first + i*chunkRows
					group[i] = l.appendRows(group[i][:0], start, min(start+chunkRows, rows), rows)
				})
			})
			for i := 0; i < len(group) && err == nil; i++ {
				err = wire.Send(w, group[i])
			}
		}
	}
	if err != nil {
		s.problems.Abort(w, err)
	}
	_ = wire.Send(w, []byte("}\n"))
}

// appendRows appends the elements from start to end of a list of the given
// length, with its name before the first and its bracket after the last.
func (l list) appendRows(out []byte, start, end, length int) []byte {
	if start == 0 {
		out = append(append(append(out, `,"`...), l.name...), `":[`...)
	}
	for row := start; row < end; row++ {
		if row > 0 {
			out = append(out, ',')
		}
		out = l.append(out, row)
	}
	if end == length {
		out = append(out, ']')
	}
	return out
}

func (b *batch) hasForecast(row int) bool {
	return b.Statuses == nil || b.HasForecast(row)
}

func (b *batch) appendForecast(out []byte, row int) []byte {
	if !b.hasForecast(row) {
		return append(out, "null"...)
	}
	return wire.AppendVector(out, b.Forecast(row))
}

func (b *batch) appendID(out []byte, row int) []byte {
	if id := b.rows.ID(row); id.Text != "" {
		return id.AppendJSON(out)
	}
	return append(out, "null"...)
}

func (b *batch) appendStatus(out []byte, row int) []byte {
	return append(append(append(out, '"'), b.Statuses[row].String()...), '"')
}

// appendLines appends an api.ForecastLine for each row. before is the
// cumulative loss as this request last saw it.
func (b *batch) appendLines(out []byte, before float64) []byte {
	loss, after := before, before
	for _, rowLoss := range b.Losses {
		after += rowLoss
	}
	if after != b.Loss { // Others have written to the stream meanwhile.
		loss = max(b.Loss-(after-before), 0)
	}
	for row, rowLoss := range b.Losses {
		out = append(out, '{')
		if b.hasForecast(row) {
			out = append(b.appendForecast(append(out, `"forecast":`...), row), ',')
		}
		loss += rowLoss
		out = wire.AppendNumber(append(out, `"loss":`...), loss)
		if b.rows.ID(row).Text != "" {
			out = b.appendID(append(out, `,"id":`...), row)
			if b.Statuses != nil {
				out = b.appendStatus(append(out, `,"status":`...), row)
			}
		}
		if b.Error > 0 {
			out = wire.AppendNumber(append(out, `,"forecast_error":`...), b.Error)
			out = wire.AppendNumber(append(out, `,"loss_error":`...), b.LossError)
		}
		out = append(out, "}\n"...)
	}
	return out
}
