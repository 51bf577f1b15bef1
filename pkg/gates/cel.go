package gates

import (
	"context"
	"errors"
	"time"

	"github.com/google/cel-go/interpreter"
)

const celTimeout = 2 * time.Second

func (c *check) celHolds(ctx context.Context, object map[string]any) Result {
	program, err := compileCEL(c.r.Test.CEL)
	if err != nil {
		return c.invalid(err)
	}
	variables := map[string]any{}
	for _, name := range celWholeObject {
		variables[name] = object
	}
	for _, name := range celFields {
		// An empty map lets has(status.phase) work before there is a status.
		if variables[name] = object[name]; object[name] == nil {
			variables[name] = map[string]any{}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, celTimeout)
	defer cancel()
	value, _, err := program.ContextEval(ctx, variables)

	var cancelled interpreter.EvalCancelledError
	switch {
	case err != nil && ctx.Err() != nil, errors.As(err, &cancelled):
		return c.celTooCostly()
	case err != nil:
		detail := ""
		// An error can contain the values that caused it.
		if c.mayQuote && !c.target.isSecret() {
			detail = ": " + quote(err.Error())
		}
		return waiting("CELError", "the expression cannot be evaluated on %s%s", c.target, detail).
			withHint("A field may not be set yet; has() tests for that.")
	}
	switch holds, isBool := value.Value().(bool); {
	case !isBool:
		return waiting("CELError", "the expression is of type %s on %s, not true or false", value.Type().TypeName(), c.target).
			withHint("Compare it with something.")
	case !holds:
		return waiting(reasonCELFalse, "the expression is false for %s", c.target).withHint("See the object: %s", c.target.kubectl("describe"))
	}
	return ready()
}

func (c *check) celTooCostly() Result {
	return waiting("CELTooCostly", "the expression exceeds its cost limit on %s", c.target).withHint("Loop over less of the object.")
}
