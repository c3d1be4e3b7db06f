package server

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/design"
	"github.com/regretd/regretd/compute/minimax"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/encode"
	"github.com/regretd/regretd/server/request"
)

var regretAnalysis = analysis{name: "regret", prepare: prepareRegret, cached: true}

// Regret implements POST /regret.
func (s *Server) Regret(w http.ResponseWriter, r *http.Request, query api.RegretParams) {
	s.analyse(w, r, regretAnalysis, query)
}

func prepareRegret(ctx context.Context, in *request.Request, timeout time.Duration, options compute.Options) (computation, error) {
	asked, err := request.Settings[api.RegretRequest](in)
	if err != nil {
		return nil, err
	}
	reading, err := in.TableOptions()
	if err != nil {
		return nil, err
	}
	rows, err := in.Table(ctx, reading, options)
	if err != nil {
		return nil, err
	}
	matrix, err := encode.NewMatrix(rows, nil)
	if err != nil {
		return nil, err
	}
	counts, err := repeated(matrix.Counts, cmp.Or(request.Value(asked.Repeat), 1))
	if err != nil {
		return nil, err
	}
	// Reducing takes several times the matrix's memory, which an exact sum may then want back.
	matrixBytes := 8 * int64(len(matrix.Values.RawMatrix().Data))
	if err := rows.Afford(matrixBytes + design.Bytes(matrix.Values.Dims())); err != nil {
		return nil, err
	}
	reduced, err := design.Penalised(ctx, matrix.Rows(), counts, cmp.Or(matrix.Classes, 2), request.Value(asked.A))
	if err := cmp.Or(err, rows.Afford(matrixBytes)); err != nil {
		return nil, err
	}
	wanted := minimax.Request{Method: minimax.Method(request.Value(asked.Method)), Tolerance: request.Value(asked.Tolerance), Timeout: timeout}
	return func(ctx context.Context, options compute.Options) (answer, error) {
		result, err := minimax.Regret(ctx, reduced, wanted, options)
		reply, read := regretReply(reduced, result), readingOf(rows)
		reply.Columns, reply.Dropped, reply.Notes = read.Columns, read.Dropped, read.Notes
		return answer{reply, string(result.Method), result.Converged}, err
	}, minimax.Check(reduced, wanted)
}

// repeated multiplies every count, for the setting repeat.
func repeated(counts []int64, times int64) ([]int64, error) {
	var rounds int64
	for _, count := range counts {
		rounds += count
	}
	if rounds > table.MaxRounds/times {
		return nil, compute.Limitf("repeat is %d, which takes the rounds past the limit of %d", times, int64(table.MaxRounds))
	}
	return each(counts, func(count int64) int64 { return count * times }), nil
}

func regretReply(d *design.Design, result minimax.Result) api.Regret {
	reply := api.Regret{
		Regret: result.Regret, Error: result.Error, Method: api.Method(result.Method), Converged: result.Converged,
		Bounds: api.Bracket(result.Bounds), LogVolume: result.LogVolume, Corrected: result.Corrected,
		Rounds: d.Rounds, Cells: d.Cells, Rank: d.Rank, Classes: d.Classes, Parameters: d.Parameters(),
		Snapped: unlessEmpty(d.Snapped),
	}
	if d.Penalty > 0 {
		reply.A = new(d.Penalty)
	}
	return reply
}
