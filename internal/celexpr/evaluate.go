package celexpr

import (
	"context"
	"errors"
	"time"

	"github.com/google/cel-go/interpreter"

	"ready.io/readygate/internal/budget"
)

const (
	timeout = 2 * time.Second
	// evaluationBytes is charged while an expression runs. Quick ones hardly overlap; a namespace's slow ones do, and so take turns.
	evaluationBytes = 3 << 20
)

// ErrTooCostly means that an evaluation was stopped, at its cost limit or by its context.
var ErrTooCostly = errors.New("the expression exceeds its cost limit")

// NotBooleanError means that an expression's value was neither true nor false.
type NotBooleanError struct{ Type string }

func (e *NotBooleanError) Error() string { return "the expression is of type " + e.Type }

// Holds evaluates the expression. Any error but the two above may contain values of the object.
func (e *Expression) Holds(ctx context.Context, object map[string]any) (bool, error) {
	program, err := e.program()
	if err != nil {
		return false, err
	}
	if budget.Charge(ctx, evaluationBytes) != nil {
		return false, ErrTooCostly
	}
	defer budget.Refund(ctx, evaluationBytes)
	variables := map[string]any{}
	for _, name := range wholeObject {
		variables[name] = object
	}
	for _, name := range topFields {
		variables[name] = object[name]
		if object[name] == nil {
			// An empty map lets has(status.phase) work before there is a status.
			variables[name] = map[string]any{}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	value, _, err := program.ContextEval(ctx, variables)

	var cancelled interpreter.EvalCancelledError
	switch {
	case err != nil && ctx.Err() != nil, errors.As(err, &cancelled):
		return false, ErrTooCostly
	case err != nil:
		return false, err
	}
	holds, isBool := value.Value().(bool)
	if !isBool {
		return false, &NotBooleanError{value.Type().TypeName()}
	}
	return holds, nil
}
