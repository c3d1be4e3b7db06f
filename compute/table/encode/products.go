package encode

import (
	"math"
	"slices"
	"strings"

	"github.com/regretd/regretd/compute"
	"github.com/regretd/regretd/compute/online"
	"github.com/regretd/regretd/compute/table"
	"github.com/regretd/regretd/compute/table/formula"
	"github.com/regretd/regretd/compute/table/internal/clean"
	"github.com/regretd/regretd/compute/table/internal/message"
)

// A model is an Encoder's terms.
type model struct {
	// open says that every column has a main effect. Otherwise those in main do.
	open bool
	main map[string]bool
	// products holds the interactions and the transformed columns.
	products []product
}

type product struct {
	key     string
	factors []productFactor
}

type productFactor struct {
	formula.Factor
	// key is the column's with the transform around it, and column its index.
	key    string
	column int32
}

func (m *model) hasMainEffect(column string) bool { return m.open || m.main[column] }

// parseTerms reads terms, with those that they bring. The literal ones are columns.
func parseTerms(texts []string, isLiteral func(name string) bool) ([]formula.Term, error) {
	terms := make([]formula.Term, len(texts))
	for i, text := range texts {
		term, err := formula.ParseTerm(text, isLiteral)
		if err != nil {
			return nil, err
		}
		if len(term) > 1 && slices.ContainsFunc(term, formula.Factor.IsWildcard) {
			return nil, compute.Inputf("a forecaster cannot cross every column, as in %s: list the interactions, or leave them to adaptive, which finds its own", message.Quote(text))
		}
		for j := range term {
			term[j].Column = clean.Key(term[j].Column)
		}
		terms[i] = term
	}
	return formula.Expand(terms)
}

// checkTerms refuses terms that are invalid whatever the columns are called.
func checkTerms(texts []string) error {
	_, err := parseTerms(texts, func(name string) bool { return !strings.Contains(name, ":") && name != "." })
	return err
}

// declare reads the terms for the first row, whose columns settle whether a term
// such as "area m^2" is a power or a name.
func (e *Encoder) declare(t *table.Table, r table.Row) error {
	var literal []string
	_, err := parseTerms(e.encoding.Terms, func(name string) bool {
		column, found := t.FindColumn(name)
		if found = found && strings.ContainsAny(name, "^(:.`") && slices.Contains(r.Columns, column); found {
			literal = append(literal, name)
		}
		return found
	})
	if err != nil || e.model.main != nil && slices.Equal(literal, e.Literal) {
		return err
	}
	defer e.lock()()
	e.Columns, e.Literal, e.familiar = nil, literal, familiar{}
	e.indexColumns()
	return e.compile()
}

// compile builds the model, and adds the columns that it names.
func (e *Encoder) compile() error {
	terms, err := parseTerms(e.encoding.Terms, func(name string) bool { return slices.Contains(e.Literal, name) })
	if err != nil {
		return err
	}
	e.model = model{open: e.encoding.Terms == nil, main: map[string]bool{}}
	for _, key := range slices.Concat(e.encoding.Text, e.encoding.Experts) {
		e.model.main[key] = true
	}
	for _, term := range terms {
		if term[0].IsWildcard() {
			e.model.open = true
			continue
		}
		var p product
		for _, f := range term {
			index, known := e.columnByKey[f.Column]
			if !known {
				index, e.required = int32(len(e.Columns)), e.required+1
				e.Columns, e.columnByKey[f.Column] = append(e.Columns, knownColumn{Name: f.Column, Key: f.Column, Required: true}), index
			}
			p.factors = append(p.factors, productFactor{f, f.Wrap(f.Column), index})
		}
		if len(term) == 1 && !term[0].Transformed() {
			e.model.main[term[0].Column] = true
			continue
		}
		slices.SortFunc(p.factors, func(a, b productFactor) int { return strings.Compare(a.key, b.key) })
		p.key = keySeparator + term.Key()
		e.model.products = append(e.model.products, p)
	}
	return nil
}

// appendProducts appends the row's interactions and transformed values.
func (e *Encoder) appendProducts(out []online.Feature, t *table.Table) ([]online.Feature, error) {
products:
	for _, p := range e.model.products {
		kind, value, key := online.Indicator, 1.0, e.row.key[:0]
		for i, f := range p.factors {
			if i > 0 {
				key = append(key, keySeparator...)
			}
			key = append(append(key, f.key...), keySeparator...)
			switch c := e.row.value(f.column); {
			case c.IsNumber():
				factor, err := f.Apply(c.Number())
				if err != nil {
					return nil, err
				}
				// Adding 0 turns −0 into 0.
				if kind, value = online.Numeric, value*factor+0; math.IsInf(value, 0) {
					return nil, compute.Inputf("an interaction with column %s overflows: rescale its columns", message.Quote(e.Columns[f.column].Name))
				}
			case c == table.MissingCell && e.encoding.Missing == table.MissingCategory:
				key = append(key, gapLevel...)
			case c == table.MissingCell:
				continue products
			case c.IsLevel() && !f.Transformed():
				key = append(key, t.LevelText(c.Level())...)
			default:
				return nil, compute.Inputf("the terms use %s, so column %s must hold one number or, in an interaction, one category",
					message.Quote(p.key[len(keySeparator):]), message.Quote(e.Columns[f.column].Name))
			}
		}
		e.row.key = key
		out, _ = e.appendKeyed(out, kind, value, p.key)
	}
	return out, nil
}

// factorName spells the part of a feature's key that names a column.
func (e *Encoder) factorName(key string) string {
	if index, known := e.columnByKey[key]; known {
		return e.Columns[index].Name
	}
	for _, p := range e.model.products {
		for _, f := range p.factors {
			if f.key == key {
				return f.Wrap(e.Columns[f.column].Name)
			}
		}
	}
	return key
}
