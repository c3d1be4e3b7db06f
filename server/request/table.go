package request

import (
	"context"
	"slices"
	"strings"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/csv"
	"github.com/regretd/regretd/compute/table/formula"
	tablejson "github.com/regretd/regretd/compute/table/json"
	"github.com/regretd/regretd/server/wire"
)

// TableOptions maps the settings that every route with a table shares.
func (in *Request) TableOptions() (table.Options, error) {
	asked, err := Settings[api.TableSettings](in)
	if err != nil {
		return table.Options{}, err
	}
	options := table.Options{Encoding: table.Encoding{
		Terms: in.List(asked.Terms), Ignore: in.List(asked.Ignore), Categorical: in.List(asked.Categorical),
		Text: in.List(asked.Text), Experts: in.List(asked.Experts), NA: in.missingCells(asked),
		FoldCase: asked.FoldCase, Missing: table.Missing(Value(asked.Missing)),
		NoIntercept: asked.Intercept != nil && !*asked.Intercept,
	}}
	if options.Classes, err = classes(asked.Classes); err != nil {
		return options, err
	}
	options.Reference = in.List(asked.Reference)
	return in.withLayout(options, asked).WithFormula(Value(asked.Formula))
}

// WithLayout adds only the settings that say how a file is laid out, for a
// table whose model is already fixed.
func (in *Request) WithLayout(options table.Options) (table.Options, error) {
	asked, err := Settings[api.TableSettings](in)
	if err != nil {
		return options, err
	}
	if cells := in.missingCells(asked); cells != nil && options.Continues {
		// A stream reads its stored rows again by its own settings, so a batch can only add to them.
		if options.NA == nil {
			options.NA = table.UsualNA()
		}
		options.NA = slices.Concat(options.NA, cells)
	}
	return in.withLayout(options, asked).WithOutcome(Value(asked.Formula))
}

func (in *Request) withLayout(options table.Options, asked api.TableSettings) table.Options {
	options.Label, options.Count, options.ID, options.Forecast = Value(asked.Label), Value(asked.Count), Value(asked.ID), in.List(asked.Forecast)
	options.Successes, options.Trials, options.Skip = Value(asked.Successes), Value(asked.Trials), asked.Skip
	options.Delimiter, options.Decimal = Value(asked.Delimiter), Value(asked.Decimal)
	return options
}

// List reads a setting that lists names. A query string's has been cut at every
// comma, so it is put together and cut again, except inside backticks and brackets.
func (in *Request) List(setting *[]string) []string {
	if setting == nil || in.MediaType == wire.JSONType {
		return Value(setting)
	}
	return formula.SplitList(strings.Join(*setting, ","))
}

func (in *Request) missingCells(asked api.TableSettings) []string {
	cells := in.List(asked.Na)
	for i, cell := range cells {
		cells[i] = formula.Unquote(cell)
	}
	return cells
}

// classes reads a number or a list, or the text of either from a query string.
func classes(asked api.Classes) (classes table.Classes, err error) {
	if listed, isText := asked.(string); isText {
		return table.ParseClasses(listed)
	}
	if asked != nil {
		err = classes.UnmarshalJSON(wire.JSON(asked))
	}
	return classes, err
}

// Table reads the request's rows, and counts them against its task's memory.
func (in *Request) Table(ctx context.Context, reading table.Options, options compute.Options) (*table.Table, error) {
	reading.Afford = in.Task.Memory.Resize
	if in.MediaType == wire.JSONType {
		return tablejson.Read(ctx, in.Bulk, reading, options)
	}
	asked, err := Settings[api.TableSettings](in)
	switch format := binaryFormatOf(in.MediaType); {
	case err != nil:
		return nil, err
	case format != nil:
		return format.read(ctx, in.Body, asked, reading, options)
	case asked.Sheet != nil:
		return nil, compute.Syntaxf("sheet chooses a sheet of a workbook: leave it out with a CSV")
	}
	return csv.Read(ctx, in.Body, reading, options)
}

// Value reads an optional setting, which is zero if it was not given.
func Value[T any](setting *T) (value T) {
	if setting != nil {
		value = *setting
	}
	return value
}
