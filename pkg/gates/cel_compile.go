package gates

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/checker"
	"github.com/google/cel-go/common/ast"
)

const (
	celCostLimit = 250_000
	// The time to check types grows faster than an expression does.
	celMaxNodes, celMaxDepth = 500, 32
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
		cel.ExpressionNodeLimit(celMaxNodes), cel.ParserRecursionLimit(celMaxDepth),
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
	written, err := parseAsWritten(expression)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(refuseGrowth(written), refuseLargePatterns(written)); err != nil {
		return nil, err
	}
	checked, issues := env.Compile(expression)
	if issues.Err() != nil {
		return nil, compileError(issues)
	}
	if output := checked.OutputType(); !output.IsExactType(cel.BoolType) && !output.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("cel= must be true or false, but is of type %s; compare it with something", output)
	}
	cost, err := env.EstimateCost(checked, assumedSizes{})
	if err != nil {
		return nil, err
	}
	if cost.Max > celCostLimit {
		return nil, fmt.Errorf("cel= would cost more than the limit of %d; nest fewer loops", celCostLimit)
	}
	return env.Program(checked, cel.CostLimit(celCostLimit), cel.InterruptCheckFrequency(100), boundedMatches())
}

func compileError(issues *cel.Issues) error {
	first := issues.Errors()[0]
	return fmt.Errorf("cel= does not compile, at character %d: %s (the object is self, as in self.status.phase == 'Bound')",
		max(first.Location.Column(), 0)+1, quote(first.Message))
}

// celAsWritten parses without expanding macros.
var celAsWritten = sync.OnceValues(func() (*cel.Env, error) {
	env, err := celEnv()
	if err != nil {
		return nil, err
	}
	return env.Extend(cel.ClearMacros())
})

func parseAsWritten(expression string) (ast.Expr, error) {
	env, err := celAsWritten()
	if err != nil {
		return nil, err
	}
	parsed, issues := env.Parse(expression)
	if issues.Err() != nil {
		return nil, compileError(issues)
	}
	return parsed.NativeRep().Expr(), nil
}

// refuseGrowth keeps computed values out of lists and maps. A loop over one
// gives it a name, and a chain such as .map(a, {a: a}).map(a, {a: a}) then
// doubles a type or a value at each step, which the cost limit does not see.
func refuseGrowth(written ast.Expr) error {
	var stored []ast.Expr
	ast.PostOrderVisit(written, ast.NewExprVisitor(func(e ast.Expr) {
		stored = append(stored, e.AsList().Elements()...)
		for _, entry := range e.AsMap().Entries() {
			stored = append(stored, entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		}
		if call := e.AsCall(); slices.Contains([]string{"map", "optMap", "optFlatMap"}, call.FunctionName()) && len(call.Args()) > 0 {
			stored = append(stored, call.Args()[len(call.Args())-1])
		}
	}))
	for _, e := range stored {
		for e.Kind() == ast.SelectKind {
			e = e.AsSelect().Operand()
		}
		if e.Kind() != ast.IdentKind && e.Kind() != ast.LiteralKind {
			return errors.New("cel= may put only constants and fields in a list, a map or the result of map(); use all(), exists() or filter()")
		}
	}
	return nil
}
