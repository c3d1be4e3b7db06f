package server

import (
	"net/http"
	"strings"

	"github.com/regretd/regretd/server/streams"
	"github.com/regretd/regretd/server/wire"
)

// streamMetrics are printed directly. Prometheus's client would make objects for
// up to 400,000 series at each scrape.
var streamMetrics = []struct {
	name, kind, help string
	value            func(streams.Totals) float64
}{
	{"regretd_stream_rounds_total", "counter", "Rounds learned.", func(t streams.Totals) float64 { return float64(t.Learned) }},
	{"regretd_stream_loss_total", "counter", "Loss of the forecasts, in nats.", func(t streams.Totals) float64 { return t.Loss }},
	{"regretd_stream_base_loss_total", "counter", "Loss of the running base rate, in nats.", func(t streams.Totals) float64 { return t.BaseLoss }},
	{"regretd_stream_pending_rows", "gauge", "Rows that wait for a label.", func(t streams.Totals) float64 { return float64(t.Pending) }},
}

// labelEscaper needs no rule for newlines, which a stream's name cannot hold.
var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// StreamMetrics implements GET /metrics/streams.
func (s *Server) StreamMetrics(w http.ResponseWriter, r *http.Request) {
	all, err := s.streams.AllTotals(r.Context())
	if err != nil {
		s.fail(w, r, err)
		return
	}
	s.sendLines(w, r, "text/plain; version=0.0.4; charset=utf-8", func(yield func([]byte) error) (err error) {
		var line []byte
		for _, metric := range streamMetrics {
			err = yield([]byte("# HELP " + metric.name + " " + metric.help + "\n# TYPE " + metric.name + " " + metric.kind + "\n"))
			for i := 0; i < len(all) && err == nil; i++ {
				if value := metric.value(all[i].Totals); value != streams.NotKnown {
					line = append(line[:0], metric.name+`{stream="`+labelEscaper.Replace(all[i].Name)+`"} `...)
					err = yield(append(wire.AppendNumber(line, value), '\n'))
				}
			}
			if err != nil {
				break
			}
		}
		return err
	})
}
