package formula

import (
	"slices"
	"strings"

	"github.com/regretd/regretd/compute"
)

// maxLength bounds a formula's text, and with it the work of parsing it.
const maxLength = 64 << 10

// A Formula is the settings that a formula in R's notation stands for.
type Formula struct {
	// Label is the column to the left of the tilde. A table of tallies has
	// Successes instead, with Failures or, from cbind(s, n - s), Trials. All are
	// empty if nothing is there.
	Label, Successes, Failures, Trials string
	// Terms is nil for "." alone, and empty for the intercept alone. The main
	// effects that its terms bring are left to [Expand].
	Terms []Term
	// Ignore lists the columns that were subtracted from ".". One of them may
	// still be a factor of Terms, as in ". - dose + log(dose)".
	Ignore []string
	// Categorical lists the columns that were put in factor().
	Categorical []string
	NoIntercept bool
}

// Parse reads a formula. It knows
//
//	~  +  -  *  :  ( )  .  1  0  factor(x)  log(x)  I(x^2)  cbind(successes, failures)
//
// and names in backticks. A space between two terms means +, since that is how
// a + arrives from a query string. Anything else is a *compute.SyntaxError that
// names the part.
func Parse(text string) (Formula, error) {
	if len(text) > maxLength {
		return Formula{}, compute.Limitf("formula: it has %d bytes and the limit is %d: use . for every column", len(text), maxLength)
	}
	p := &parser{text: text, spellings: map[string]string{}, categorical: map[string]bool{}}
	p.advance()
	p.response()
	model := p.sum(0)
	if p.token != "" {
		p.fail("this cannot follow a term: join terms with +, -, * or :")
	}
	if p.err != nil {
		return Formula{}, p.err
	}
	return p.formula.with(model)
}

// TermTexts returns Terms as the entries of a list of terms, keeping nil.
func (f Formula) TermTexts() []string {
	if f.Terms == nil {
		return nil
	}
	texts := make([]string, len(f.Terms))
	for i, term := range f.Terms {
		texts[i] = term.String()
	}
	return texts
}

// with completes a formula from the value of its right-hand side.
func (f Formula) with(model expression) (Formula, error) {
	all, err := Expand(model.terms)
	if err != nil {
		return Formula{}, err
	}
	brought, written := termSetOf(all), termSetOf(model.terms)
	for _, term := range model.removed {
		if key := term.Key(); brought.keys[key] && !written.keys[key] {
			return Formula{}, compute.Syntaxf("formula: %s cannot be removed, since a higher term brings it: remove that term too", show(term.String()))
		}
	}
	f.Terms, f.Ignore = append([]Term{}, model.terms...), model.except
	mainEffects := !slices.ContainsFunc(f.Terms, func(t Term) bool { return len(t) > 1 || t[0].Transformed() })
	if mainEffects && model.hasWildcard() {
		f.Terms = nil
		f.Ignore = slices.DeleteFunc(f.Ignore, func(column string) bool { return written.keys[Quote(column)] })
	}
	for _, term := range f.Terms {
		for _, factor := range term {
			response := func(name string) bool { return strings.EqualFold(name, factor.Column) }
			if !factor.IsWildcard() && slices.ContainsFunc([]string{f.Label, f.Successes, f.Failures}, response) {
				return Formula{}, compute.Syntaxf("formula: %s is on both sides of the ~: remove it from the right", show(factor.Column))
			}
		}
	}
	return f, nil
}

func termSetOf(terms []Term) (set termSet) {
	for _, term := range terms {
		set.add(term)
	}
	return set
}

// An expression is the value of a part of a formula's right-hand side.
type expression struct {
	terms []Term
	// except lists the columns that every wildcard among the terms leaves out.
	except []string
	// removed lists the terms that were subtracted.
	removed []Term
}

func (e expression) hasWildcard() bool { return slices.ContainsFunc(e.terms, isWild) }

func isWild(term Term) bool { return slices.ContainsFunc(term, Factor.IsWildcard) }

// join returns an expression with the given terms, made from those of a and b.
func join(a, b expression, terms []Term) (expression, error) {
	joined := expression{terms: terms, except: a.except, removed: append(a.removed, b.removed...)}
	switch {
	case len(terms) > MaxTerms:
		return joined, errManyTerms()
	case !b.hasWildcard():
	case a.hasWildcard() && !slices.Equal(a.except, b.except):
		return joined, compute.Syntaxf("formula: each . must leave out the same columns: list the terms instead")
	default:
		joined.except = b.except
	}
	return joined, nil
}

// plus is the operator +: the terms of both.
func plus(a, b expression) (expression, error) {
	terms := slices.Clone(a.terms)
	for _, term := range b.terms {
		if !slices.ContainsFunc(terms, term.equals) {
			terms = append(terms, term)
		}
	}
	return join(a, b, terms)
}

func (t Term) equals(other Term) bool {
	missing := func(from, in Term) bool {
		return slices.ContainsFunc(from, func(f Factor) bool { return !slices.Contains(in, f) })
	}
	return len(t) == len(other) && !missing(t, other) && !missing(other, t)
}

// minus is the operator -: the terms of a that are not in b.
func minus(a, b expression) (expression, error) {
	wildInteraction := slices.ContainsFunc(a.terms, func(t Term) bool { return len(t) > 1 && isWild(t) })
	if b.hasWildcard() || wildInteraction && len(b.terms) > 0 {
		return a, compute.Syntaxf("formula: terms cannot be removed from an interaction with . or by a .: write (. - a) * b, or list the terms")
	}
	for _, term := range b.terms {
		if a.hasWildcard() && len(term) == 1 && !term[0].Transformed() && !slices.Contains(a.except, term[0].Column) {
			a.except = append(slices.Clone(a.except), term[0].Column)
		}
		a.terms, a.removed = slices.DeleteFunc(slices.Clone(a.terms), term.equals), append(a.removed, term)
	}
	return a, nil
}

// interact is the operator ":": the product of each term of a with each of b.
func interact(a, b expression) (expression, error) {
	if len(a.terms)*len(b.terms) > MaxTerms {
		return a, errManyTerms()
	}
	var products termSet
	for _, left := range a.terms {
		for _, right := range b.terms {
			product := slices.Clone(left)
			for _, f := range right {
				if f.IsWildcard() || !slices.Contains(left, f) {
					product = append(product, f)
				}
			}
			if len(product) > MaxOrder {
				return a, compute.Limitf("formula: the term %s joins %d columns and the limit is %d", show(product.String()), len(product), MaxOrder)
			}
			products.add(product)
		}
	}
	return join(a, b, products.terms)
}

// cross is the operator *: a + b + a:b.
func cross(a, b expression) (expression, error) {
	products, err := interact(a, b)
	if err != nil {
		return a, err
	}
	return join(a, b, termSetOf(slices.Concat(a.terms, b.terms, products.terms)).terms)
}
