package request

import (
	"context"

	"github.com/regretd/regretd/api"
	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/csv"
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
		Terms: Value(asked.Terms), Ignore: Value(asked.Ignore), Categorical: Value(asked.Categorical),
		FoldCase: asked.FoldCase, Missing: table.Missing(Value(asked.Missing)),
		NoIntercept: asked.Intercept != nil && !*asked.Intercept,
	}}
	if options.Classes, err = classes(asked.Classes); err != nil {
		return options, err
	}
	options.Reference = Value(asked.Reference)
	return withLayout(options, asked).WithFormula(Value(asked.Formula))
}

// WithLayout adds only the settings that say how a file is laid out, for a
// table whose model is already fixed.
func (in *Request) WithLayout(options table.Options) (table.Options, error) {
	asked, err := Settings[api.TableSettings](in)
	return withLayout(options, asked), err
}

func withLayout(options table.Options, asked api.TableSettings) table.Options {
	options.Label, options.Count, options.ID, options.Forecast = Value(asked.Label), Value(asked.Count), Value(asked.ID), Value(asked.Forecast)
	options.Delimiter, options.Decimal = string(Value(asked.Delimiter)), string(Value(asked.Decimal))
	return options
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
	if in.MediaType == wire.CSVType {
		return csv.Read(ctx, in.Body, reading, options)
	}
	return tablejson.Read(ctx, in.Bulk, reading, options)
}

// Value reads an optional setting, which is zero if it was not given.
func Value[T any](setting *T) (value T) {
	if setting != nil {
		value = *setting
	}
	return value
}
