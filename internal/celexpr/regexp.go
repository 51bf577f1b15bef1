package celexpr

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	celref "github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
)

// CEL prices a pattern by its length and only after the match, but a{1000} is a
// thousand steps for each character of the text, and nothing interrupts it.
const (
	maxPatternSize = 1000
	maxMatchSteps  = 20_000_000
)

func refuseLargePatterns(written ast.Expr) (err error) {
	total := 0
	ast.PostOrderVisit(written, ast.NewExprVisitor(func(e ast.Expr) {
		args := e.AsCall().Args()
		if e.AsCall().FunctionName() != overloads.Matches || len(args) == 0 {
			return
		}
		if pattern, literal := args[len(args)-1].AsLiteral().(types.String); literal {
			total += patternSize(string(pattern))
		} else {
			err = errors.New("needs the pattern of matches() written out in quotes")
		}
	}))
	if total > maxPatternSize {
		return fmt.Errorf("has patterns of more than %d characters with their repeats written out; use + or * for {n}", maxPatternSize)
	}
	return err
}

func callsMatches(written ast.Expr) (found bool) {
	ast.PostOrderVisit(written, ast.NewExprVisitor(func(e ast.Expr) {
		found = found || e.AsCall().FunctionName() == overloads.Matches
	}))
	return found
}

// patternSize leaves a pattern that does not parse for the compiler to report.
func patternSize(pattern string) int {
	if len(pattern) > maxPatternSize {
		return len(pattern)
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return len(pattern)
	}
	return max(len(pattern), expandedSize(parsed))
}

func expandedSize(re *syntax.Regexp) int {
	size := 0
	for _, sub := range re.Sub {
		size += expandedSize(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpRepeat:
		return size * max(re.Min, re.Max, 1)
	default:
		return size + 1
	}
}

// boundedMatches refuses, before it starts, a match that the program has too few steps left for.
// The steps are not given back, so a program that calls matches() serves one evaluation.
func boundedMatches() cel.ProgramOption {
	steps := maxMatchSteps
	return cel.OptimizeRegex(&interpreter.RegexOptimization{
		Function: overloads.Matches, RegexIndex: 1,
		Factory: func(call interpreter.InterpretableCall, pattern string) (interpreter.InterpretableCall, error) {
			compiled, err := regexp.Compile(pattern)
			if err != nil {
				return nil, err
			}
			size := patternSize(pattern)
			return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), func(args ...celref.Val) celref.Val {
				text, ok := args[0].(types.String)
				if !ok {
					return types.NoSuchOverloadErr()
				}
				steps -= len(text) * size
				if steps < 0 {
					// The interpreter's own way to stop: an error value could be swallowed by ||.
					panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded, Message: "matches() costs too much"})
				}
				return types.Bool(compiled.MatchString(string(text)))
			}), nil
		},
	})
}
