package formula

import (
	"slices"
	"strings"
	"unicode"

	"github.com/regretd/regretd/compute"
)

// symbols are the characters that end a name. Those that the grammar does not
// use mean something else to R, so they are refused and not read as letters.
const symbols = "~+-*:()^,`/|%=<>!&$[]{}\"'"

// maxWork bounds the terms that a formula's operators may handle in all. Listing
// MaxTerms terms one by one takes half of it.
const maxWork = MaxTerms * MaxTerms

// A parser reads this grammar:
//
//	formula     = [response] "~" sum
//	response    = name | "factor(" name ")" | "cbind(" name "," name ["-" name] ")"
//	sum         = {["+" | "-"] ("0" | "1" | product)}
//	product     = interaction {"*" interaction}
//	interaction = operand {":" operand}
//	operand     = "(" sum ")" | "." | "factor(" name ")" | "I(" number "^" digit ")" | number
//	number      = name | "log(" name ")"
//
// After the first error every token is empty, so the descent unwinds by itself.
type parser struct {
	text string
	// token is the next token, which starts at start. It is empty at the end. A
	// function's token includes its opening bracket.
	token string
	start int
	err   error

	formula Formula
	// spellings holds the first spelling of each name, which matches in any case.
	spellings map[string]string
	// categorical says of each column met whether it was in factor().
	categorical map[string]bool
	work        int
}

func (p *parser) advance() {
	if p.err != nil {
		return
	}
	rest := strings.TrimLeftFunc(p.text[p.start+len(p.token):], unicode.IsSpace)
	length := strings.IndexFunc(rest, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(symbols, r) })
	switch {
	case length < 0:
		length = len(rest)
	case length == 0:
		length = max(quotedLength(rest), 1)
	case rest[length] == '(':
		length++
	}
	p.start, p.token = len(p.text)-len(rest), rest[:length]
}

// fail reports what is wrong at the next token.
func (p *parser) fail(problem string) {
	place := "at " + show(p.text[p.start:])
	if p.token == "" {
		place = "at the end"
	}
	p.stop(compute.Syntaxf("formula: %s: %s", place, problem))
}

func (p *parser) stop(err error) {
	if p.err == nil && err != nil {
		p.err, p.token = err, ""
	}
}

func (p *parser) accept(token string) bool {
	found := p.token == token
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(token, problem string) {
	if !p.accept(token) {
		p.fail(problem)
	}
}

func (p *parser) response() {
	const tallies = "write the tallies as cbind(successes, failures) or cbind(successes, trials - successes)"
	switch f := &p.formula; {
	case p.token == "~":
	case p.accept("factor("):
		f.Label = p.name()
		p.expect(")", "factor takes one column")
	case p.accept("cbind("):
		f.Successes = p.name()
		p.expect(",", tallies)
		if f.Failures = p.name(); p.accept("-") {
			if f.Trials, f.Failures = f.Failures, ""; p.name() != f.Successes {
				p.fail(tallies)
			}
		}
		p.expect(")", tallies)
	default:
		f.Label = p.name()
	}
	p.expect("~", "a ~ must follow the label, as in cured ~ dose + site; a name with spaces or symbols goes in backticks")
}

// apply returns the result of an operator.
func (p *parser) apply(operator func(a, b expression) (expression, error), a, b expression) expression {
	if p.work += (len(a.terms) + len(a.except)) * max(len(b.terms), 1); p.work > maxWork {
		p.stop(errManyTerms())
	}
	if p.err != nil {
		return a
	}
	result, err := operator(a, b)
	p.stop(err)
	return result
}

func (p *parser) sum(depth int) (total expression) {
	if depth > MaxDepth {
		p.stop(compute.Limitf("formula: brackets are nested more than %d deep", MaxDepth))
	}
	for first := true; first || p.token != "" && p.token != ")"; first = false {
		p.accept("+")
		operator, subtracts := plus, p.accept("-")
		if subtracts {
			operator = minus
		}
		if p.token != "0" && p.token != "1" {
			total = p.apply(operator, total, p.product(depth))
			continue
		}
		if depth > 0 {
			p.fail("the intercept is set outside all brackets")
		}
		p.formula.NoIntercept = subtracts == (p.token == "1")
		p.advance()
	}
	return total
}

func (p *parser) product(depth int) expression {
	value := p.interaction(depth)
	for p.accept("*") {
		value = p.apply(cross, value, p.interaction(depth))
	}
	return value
}

func (p *parser) interaction(depth int) expression {
	value := p.operand(depth)
	for p.accept(":") {
		value = p.apply(interact, value, p.operand(depth))
	}
	if p.token == "^" {
		p.fail("write a square as I(x^2), an interaction with * or :, and every pair as (a + b + c) * (a + b + c)")
	}
	return value
}

func (p *parser) operand(depth int) expression {
	var f Factor
	switch {
	case p.accept("("):
		value := p.sum(depth + 1)
		p.expect(")", "a bracket is not closed")
		return value
	case p.accept("."):
	case p.accept("factor("):
		f.Column = p.column(true)
		p.expect(")", "factor takes one column; set its first level with reference")
	case p.accept("I("):
		const powers = "I() takes a column with a power from 2 to 9, as in I(age^2)"
		f = p.number()
		p.expect("^", powers)
		if f.Power = parsePower(p.token); f.Power == 0 {
			p.fail(powers)
		}
		p.advance()
		p.expect(")", powers)
	default:
		f = p.number()
	}
	return expression{terms: []Term{{f}}}
}

func (p *parser) number() (f Factor) {
	f.Log = p.accept("log(")
	if f.Column = p.column(false); f.Log {
		p.expect(")", "log takes one column")
	}
	return f
}

// column reads a name on the right-hand side, and notes how it is used.
func (p *parser) column(categorical bool) string {
	subtracted := strings.HasSuffix(strings.TrimSpace(p.text[:p.start]), "-")
	name := p.name()
	if subtracted { // as in ". - site + factor(site)"
		return name
	}
	if before, met := p.categorical[name]; met && before != categorical {
		p.stop(compute.Syntaxf("formula: %s is used both with and without factor(): a column is read one way, so choose one", show(name)))
	}
	if p.categorical[name] = categorical; categorical && !slices.Contains(p.formula.Categorical, name) {
		p.formula.Categorical = append(p.formula.Categorical, name)
	}
	return name
}

func (p *parser) name() string {
	name := Unquote(p.token)
	switch {
	case p.token == "`":
		p.fail("a backtick is not closed")
	case name == "" || p.token == "." || len(p.token) == 1 && strings.Contains(symbols, p.token):
		p.fail("expected a column; the operators are +, -, * and :, and a name with spaces or symbols goes in backticks")
	case strings.HasSuffix(p.token, "("):
		p.fail("this function is not known here: use log(x), I(x^2) or factor(x), or compute the column first")
	case strings.Trim(p.token, "0123456789.") == "":
		p.fail("a number is not a term: if it is a column's name, put it in backticks")
	}
	p.advance()
	key := strings.ToLower(name)
	if _, met := p.spellings[key]; !met {
		p.spellings[key] = name
	}
	return p.spellings[key]
}
