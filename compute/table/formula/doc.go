// Package formula parses the two notations for a model's terms: the entries of
// a list of terms, such as dose:site, log(dose) and age^2, and formulas in R's
// notation, such as cured ~ log(dose) * site + I(age^2).
//
// Both give a [Term], which is a product of factors. A [Factor] is a column
// with an optional transform. The package works on text alone and never sees a
// table, so columns keep the spelling they were given.
//
//   - term.go: terms, their transforms and the lower terms that they bring
//   - names.go: backtick quoting, and lists of names
//   - formula.go: what a formula means
//   - parser.go: a formula's grammar, by recursive descent
package formula

// Input past these limits is refused with a *compute.LimitError.
const (
	// MaxTerms bounds a model's terms, those that others bring included.
	MaxTerms = 4096
	// MaxOrder bounds the factors of one interaction.
	MaxOrder = 8
	// MaxPower bounds a factor's power.
	MaxPower = 9
	// MaxDepth bounds the nesting of a formula's brackets.
	MaxDepth = 32
)
