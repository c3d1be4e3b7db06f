// Package message words the errors of the table packages.
package message

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/regretd/regretd/compute"
)

// Quote shows the start of a user's text in a message.
func Quote(text string) string {
	const shown = 60
	if len(text) > shown {
		text = strings.ToValidUTF8(text[:shown], "") + "…"
	}
	return strconv.Quote(text)
}

// QuoteAll shows the first few of a list of texts.
func QuoteAll(texts []string) string {
	const shown = 12
	var quoted []string
	for _, text := range texts[:min(len(texts), shown)] {
		quoted = append(quoted, Quote(text))
	}
	if len(texts) > shown {
		quoted = append(quoted, "…")
	}
	return strings.Join(quoted, ", ")
}

// Within puts a place before the text of an error and keeps its kind.
func Within(place string, err error) error {
	if t, ok := errors.AsType[tagged](err); ok {
		return tagged{Within(place, t.error), t.tag}
	}
	if syntax, ok := errors.AsType[*compute.SyntaxError](err); ok {
		return compute.Syntaxf("%s: %s", place, syntax.Detail)
	}
	if input, ok := errors.AsType[*compute.InputError](err); ok {
		return compute.Inputf("%s: %s", place, input.Detail)
	}
	if limit, ok := errors.AsType[*compute.LimitError](err); ok {
		return compute.Limitf("%s: %s", place, limit.Detail)
	}
	return err
}

// Row names an entry of a list, counting from 1 and from 0.
func Row(index int32) string { return fmt.Sprintf("row %d (index %d)", index+1, index) }

// Tag returns err with its text and kind, but such that errors.Is finds tag too.
func Tag(err, tag error) error { return tagged{err, tag} }

type tagged struct {
	error
	tag error
}

func (t tagged) Unwrap() []error { return []error{t.error, t.tag} }
