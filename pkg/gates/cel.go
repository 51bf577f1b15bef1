package gates

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/checker"
	"github.com/google/cel-go/interpreter"
)

const (
	celCostLimit = 250_000
	celTimeout   = 2 * time.Second
	// No schema bounds an object's lists, so the estimate assumes this length.
	// It admits two nested loops over them, and refuses three.
	celAssumedSize = 50
)

var (
	celWholeObject = []string{"self", "object"}
	celFields      = []string{"apiVersion", "kind", "metadata", "spec", "status", "data"}
)

// celEnv has no string extensions: one replace() can allocate gigabytes before its cost is counted.
var celEnv = sync.OnceValues(func() (*cel.Env, error) {
	options := []cel.EnvOption{cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals())}
	for _, name := range slices.Concat(celWholeObject, celFields) {
		options = append(options, cel.Variable(name, cel.DynType))
	}
	return cel.NewEnv(options...)
})

type assumedSizes struct{}

func (assumedSizes) EstimateSize(checker.AstNode) *checker.SizeEstimate {
	return &checker.SizeEstimate{Max: celAssumedSize}
}

func (assumedSizes) EstimateCallCost(string, string, *checker.AstNode, []checker.AstNode) *checker.CallEstimate {
	return nil
}

func compileCEL(expression string) (cel.Program, error) {
	env, err := celEnv()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(expression)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("cel= does not compile, at character %d: %s (the object is self, as in self.status.phase == 'Bound')",
			first.Location.Column()+1, quote(first.Message))
	}
	if output := ast.OutputType(); !output.IsExactType(cel.BoolType) && !output.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("cel= must be true or false, but is of type %s; compare it with something", output)
	}
	cost, err := env.EstimateCost(ast, assumedSizes{})
	if err != nil {
		return nil, err
	}
	if cost.Max > celCostLimit {
		return nil, fmt.Errorf("cel= would cost more than the limit of %d; nest fewer loops", celCostLimit)
	}
	return env.Program(ast, cel.CostLimit(celCostLimit), cel.InterruptCheckFrequency(100))
}

func (c *check) celHolds(ctx context.Context, object map[string]any) Result {
	program, err := compileCEL(c.r.CEL)
	if err != nil {
		return invalid(err)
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
	case err != nil && ctx.Err() != nil:
		return c.celTooCostly().polled()
	case errors.As(err, &cancelled):
		return c.celTooCostly()
	case err != nil:
		detail := ""
		// An error can contain the values that caused it.
		if c.mayQuote && !c.target.isSecret() {
			detail = ": " + quote(err.Error())
		}
		return waiting(reasonCELError, "the expression cannot be evaluated on %s%s", c.target, detail).
			hint("A field may not be set yet; has() tests for that.")
	}
	switch holds, isBool := value.Value().(bool); {
	case !isBool:
		return waiting(reasonCELError, "the expression is of type %s on %s, not true or false", value.Type().TypeName(), c.target).
			hint("Compare it with something.")
	case !holds:
		return waiting(reasonCELFalse, "the expression is false for %s", c.target).hint("See the object: %s", c.target.kubectl("describe"))
	}
	return ready()
}

func (c *check) celTooCostly() Result {
	return waiting(reasonCELTooCostly, "the expression exceeds its cost limit on %s", c.target).hint("Loop over less of the object.")
}
