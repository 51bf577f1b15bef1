package readiness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ready.io/readygate/internal/celexpr"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
)

// HasOwnRule reports whether an object, or its CRD, has an annotation that says in CEL when the object works, valid or not.
func HasOwnRule(annotations map[string]string) bool {
	_, ready := annotations[names.ReadyWhen]
	_, failed := annotations[names.FailedWhen]
	return ready || failed
}

// AnnotationError is a mistake in one of the two annotations.
type AnnotationError struct {
	Annotation string
	Err        error
}

func (e *AnnotationError) Error() string { return e.Annotation + " " + e.Err.Error() }
func (e *AnnotationError) Unwrap() error { return e.Err }

// ValidateAnnotations returns an [*AnnotationError] for the first mistake that shows without an object.
func ValidateAnnotations(annotations map[string]string) error {
	if _, ok := annotations[names.ReadyWhen]; !ok && HasOwnRule(annotations) {
		return &AnnotationError{names.FailedWhen, fmt.Errorf("needs %s beside it; add that, or remove this", names.ReadyWhen)}
	}
	for _, name := range []string{names.ReadyWhen, names.FailedWhen} {
		if expression, ok := annotations[name]; ok {
			if _, err := celexpr.Cached(expression); err != nil {
				return &AnnotationError{name, err}
			}
		}
	}
	return nil
}

// byAnnotations takes the name of whatever has the annotations, and the command that edits it.
func (s *subject) byAnnotations(ctx context.Context, annotations map[string]string, owner, edit string) Answer {
	if invalid, ok := errors.AsType[*AnnotationError](ValidateAnnotations(annotations)); ok {
		problem, detail := invalid.Err.Error(), ""
		// Only a syntax error quotes the annotation.
		if syntax, ok := errors.AsType[*celexpr.SyntaxError](invalid); ok {
			problem, detail = "does not compile, at "+syntax.Position(), syntax.Problem
		}
		return notYet(reasons.InvalidReadyWhen, "%s of %s %s", invalid.Annotation, owner, problem).because("", s.unlessSecret(detail)).
			withHint("%s takes a CEL expression such as status.phase == 'Running'. Correct it: %s", names.ReadyWhen, edit)
	}
	if stale := s.stale(nil); stale != nil && !isAlwaysTrue(annotations[names.ReadyWhen]) {
		return allOf(stale)
	}
	var blockers []Answer
	if expression, ok := annotations[names.FailedWhen]; ok {
		failed, problem := s.evaluate(ctx, names.FailedWhen, expression)
		if failed {
			return s.failed("%s is true for %s", names.FailedWhen, s)
		}
		blockers = problem
	}
	return s.allOfOrStalled(slices.Concat(s.expressionHolds(ctx, names.ReadyWhen, annotations[names.ReadyWhen]), blockers))
}

// isAlwaysTrue knows the expression which says that it is enough to exist.
func isAlwaysTrue(expression string) bool { return strings.TrimSpace(expression) == "true" }

func (s *subject) byTest(ctx context.Context) Answer {
	switch {
	case s.Test.Exists:
		return Answer{State: Ready}
	case s.Test.Condition != "":
		return s.allOfOrStalled(s.conditionHolds(s.Test.Condition, cmp.Or(s.Test.ConditionStatus, "True")))
	}
	if stale := s.stale(nil); stale != nil {
		return s.allOfOrStalled(stale)
	}
	return s.allOfOrStalled(s.expressionHolds(ctx, "the expression", s.Test.CEL))
}

// allOfOrStalled makes it a failure that a test is not met, if the controller has given up.
func (s *subject) allOfOrStalled(blockers []Answer) Answer {
	for _, condition := range newest(s.status, "Stalled") {
		if len(blockers) > 0 && isTrue(condition) && s.stale(condition) == nil {
			blockers = append(blockers, s.stalled(condition))
		}
	}
	return allOf(blockers)
}

func (s *subject) stalled(condition fields) Answer {
	return notYet(reasons.Stalled, "%s is Stalled", s).as(Failed).
		because(text(condition["reason"]), text(condition["message"])).withHint("Its controller has given up. See why: %s", s.kubectl("describe"))
}

func (s *subject) expressionHolds(ctx context.Context, name, expression string) []Answer {
	holds, problem := s.evaluate(ctx, name, expression)
	if holds || problem != nil {
		return problem
	}
	return []Answer{notYet(reasons.CELFalse, "%s is false for %s", name, s).because("", s.summary()).withHint("See the object: %s", s.kubectl("describe"))}
}

// evaluate returns a user's expression's value, or else a blocker that says why it has none.
func (s *subject) evaluate(ctx context.Context, name, expression string) (bool, []Answer) {
	compiled, err := celexpr.Cached(expression)
	if err != nil {
		return false, []Answer{notYet(gates.ReasonInvalid, "%s", gates.Quote("cel= "+err.Error())).as(Failed).withHint("Correct the requirement.")}
	}
	holds, err := compiled.Holds(ctx, s.Object.Object)
	var notBoolean *celexpr.NotBooleanError
	switch {
	case errors.Is(err, celexpr.ErrTooCostly):
		return false, []Answer{notYet(reasons.CELTooCostly, "%s exceeds its cost limit on %s", name, s).withHint("Simplify the CEL expression, so that it loops over fewer items.")}
	case errors.As(err, &notBoolean):
		return false, []Answer{notYet(reasons.CELError, "%s is of type %s on %s, not true or false", name, notBoolean.Type, s).withHint("The CEL expression must be a comparison, such as status.phase == 'Running'.")}
	case err != nil:
		return false, []Answer{notYet(reasons.CELError, "%s cannot be evaluated on %s", name, s).because("", s.unlessSecret(err.Error())).
			withHint("A field may not be set yet, or be misspelt. To allow for a missing field, test it first, as in has(status.phase).")}
	}
	return holds, nil
}

// unlessSecret drops text that could contain the values of a Secret, which are shown to no one.
func (s *subject) unlessSecret(detail string) string {
	if s.Resource == gates.Secrets.GroupResource() {
		return ""
	}
	return detail
}
