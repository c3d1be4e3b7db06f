package compute

import (
	"fmt"
	"runtime/debug"
)

// A SyntaxError reports input of the wrong form, type or range.
type SyntaxError struct{ Detail string }

// An InputError reports input that is well formed but impossible, such as
// ragged rows or an unknown class.
type InputError struct{ Detail string }

// A LimitError reports a problem that is too large. Its text states the limit.
type LimitError struct{ Detail string }

func (e *SyntaxError) Error() string { return e.Detail }
func (e *InputError) Error() string  { return e.Detail }
func (e *LimitError) Error() string  { return e.Detail }

// Syntaxf returns a *SyntaxError. The text names the place and the remedy.
func Syntaxf(format string, args ...any) error { return &SyntaxError{fmt.Sprintf(format, args...)} }

// Inputf returns an *InputError. The text names the place and the remedy.
func Inputf(format string, args ...any) error { return &InputError{fmt.Sprintf(format, args...)} }

// Limitf returns a *LimitError. The text names the limit and the remedy.
func Limitf(format string, args ...any) error { return &LimitError{fmt.Sprintf(format, args...)} }

// A Panic carries a panic's value and original stack across goroutines.
type Panic struct {
	Value any
	Stack []byte
}

func (p *Panic) Error() string { return fmt.Sprintf("panic: %v\n%s", p.Value, p.Stack) }

// Recovered wraps the result of recover. Call it in the deferred function.
func Recovered(value any) *Panic {
	if p, ok := value.(*Panic); ok {
		return p
	}
	return &Panic{Value: value, Stack: debug.Stack()}
}
