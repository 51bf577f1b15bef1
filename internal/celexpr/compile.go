// Package celexpr compiles and evaluates CEL expressions about one Kubernetes object.
// The expressions come from tenants, so their time and memory are bounded.
package celexpr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/checker"
	"github.com/google/cel-go/common/ast"
	"k8s.io/utils/lru"

	"ready.io/readygate/internal/sanitize"
)

const (
	costLimit = 250_000
	// As for ready.io/requires. Parsing is slow, and an annotation can be sixteen times as long.
	maxLength = 16 << 10
	// The time to check types grows faster than an expression does.
	maxNodes, maxDepth = 500, 32
	// No schema bounds an object's lists, so the estimate assumes this length.
	// It admits two nested loops over them, and refuses three.
	assumedSize = 50
)

var (
	wholeObject = []string{"self", "object"}
	topFields   = []string{"apiVersion", "kind", "metadata", "spec", "status", "data"}
)

// environment has no string extensions: one replace() can allocate gigabytes before its cost is counted.
var environment = sync.OnceValue(func() *cel.Env {
	options := []cel.EnvOption{cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true),
		cel.ExpressionNodeLimit(maxNodes), cel.ParserRecursionLimit(maxDepth),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals())}
	for _, name := range slices.Concat(wholeObject, topFields) {
		options = append(options, cel.Variable(name, cel.DynType))
	}
	return must(cel.NewEnv(options...))
})

var withoutMacros = sync.OnceValue(func() *cel.Env { return must(environment().Extend(cel.ClearMacros())) })

// must is for options that are fixed, so that any test would show the error.
func must(env *cel.Env, err error) *cel.Env {
	if err != nil {
		panic(err)
	}
	return env
}

type assumedSizes struct{}

func (assumedSizes) EstimateSize(checker.AstNode) *checker.SizeEstimate {
	return &checker.SizeEstimate{Max: assumedSize}
}

func (assumedSizes) EstimateCallCost(string, string, *checker.AstNode, []checker.AstNode) *checker.CallEstimate {
	return nil
}

// Expression is a compiled expression. It may be evaluated many times, and concurrently.
type Expression struct {
	program func() (cel.Program, error)
}

// Compile checks an expression against every limit that does not depend on the object.
// An error continues a sentence that begins with the expression's name, as in "cel= does not compile".
func Compile(expression string) (*Expression, error) {
	if len(expression) > maxLength {
		return nil, fmt.Errorf("is longer than the limit of %d KiB; shorten it", maxLength>>10)
	}
	parsed, issues := withoutMacros().Parse(expression)
	if issues.Err() != nil {
		return nil, compileError(issues)
	}
	env, written := environment(), parsed.NativeRep().Expr()
	if err := cmp.Or(refuseGrowth(written), refuseLargePatterns(written)); err != nil {
		return nil, err
	}
	checked, issues := env.Compile(expression)
	if issues.Err() != nil {
		return nil, compileError(issues)
	}
	if output := checked.OutputType(); !output.IsExactType(cel.BoolType) && !output.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("must be true or false, but is of type %s; compare it with something", output)
	}
	cost, err := env.EstimateCost(checked, assumedSizes{})
	if err != nil {
		return nil, err
	}
	if cost.Max > costLimit {
		return nil, fmt.Errorf("would cost more than the limit of %d; nest fewer loops", costLimit)
	}
	program := func() (cel.Program, error) {
		return env.Program(checked, cel.CostLimit(costLimit), cel.InterruptCheckFrequency(100), boundedMatches())
	}
	if !callsMatches(written) {
		program = sync.OnceValues(program)
	}
	_, err = program()
	return &Expression{program}, err
}

// SyntaxError is a mistake at one place in an expression. Line and Character count from 1.
type SyntaxError struct {
	Line, Character int
	Problem         string
}

// Position leaves out the line if it is the first.
func (e *SyntaxError) Position() string {
	if e.Line > 1 {
		return fmt.Sprintf("line %d, character %d", e.Line, e.Character)
	}
	return fmt.Sprintf("character %d", e.Character)
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("does not compile, at %s: %s (the object is self, as in self.status.phase == 'Bound')", e.Position(), e.Problem)
}

func compileError(issues *cel.Issues) error {
	first := issues.Errors()[0]
	return &SyntaxError{
		Line: max(first.Location.Line(), 1), Character: max(first.Location.Column(), 0) + 1,
		Problem: sanitize.Clip(sanitize.Line(first.Message), 240),
	}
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
			return errors.New("may put only constants and fields in a list, a map or the result of map(); use all(), exists() or filter()")
		}
	}
	return nil
}

// With the limits on an expression, this bounds the cache's memory to a few megabytes.
const cacheEntries = 64

var recent = lru.New(cacheEntries)

type compiled struct {
	expression *Expression
	err        error
}

// Cached is [Compile] for an expression that many objects may share.
func Cached(text string) (*Expression, error) {
	if entry, ok := recent.Get(text); ok {
		known, _ := entry.(compiled)
		return known.expression, known.err
	}
	expression, err := Compile(text)
	if len(text) <= maxLength {
		recent.Add(text, compiled{expression, err})
	}
	return expression, err
}
