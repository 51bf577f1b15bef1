package lint

import (
	"errors"
	"fmt"

	"ready.io/readygate/internal/apply/order"
	"ready.io/readygate/internal/celexpr"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/manifest"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/gates/object/readiness"
)

// lintReadyWhen checks the annotations that any object may have, and returns the others, which are for pods.
func (l *linter) lintReadyWhen(o *object, annotations manifest.Mapping) (others manifest.Mapping) {
	var rule manifest.Mapping
	for _, e := range annotations {
		switch meant := sanitize.Nearest(e.Key.Value, []string{names.ReadyWhen, names.FailedWhen, names.ApplyAfter}); meant {
		case "":
			others = append(others, e)
		case e.Key.Value:
			rule = append(rule, e)
		default:
			l.add(positionOf(e.Key), Error, codeInvalid, o, fmt.Sprintf("%s: unknown annotation; did you mean %q?", e.Key.Value, meant))
		}
	}
	if !l.lintValueTypes(o, rule) {
		return others
	}
	if value := rule.Get(names.ApplyAfter); value != nil {
		if _, err := order.ParseApplyAfter(value.Value); err != nil {
			l.add(positionOf(value), Error, codeInvalid, o, err.Error())
		}
	}
	if invalid, ok := errors.AsType[*readiness.AnnotationError](readiness.ValidateAnnotations(rule.Strings())); ok {
		value := rule.Get(invalid.Annotation)
		at := positionOf(value)
		if syntax, ok := errors.AsType[*celexpr.SyntaxError](invalid); ok {
			at = positionIn(value, syntax.Line)
		}
		l.add(at, Error, codeInvalid, o, invalid.Error())
	}
	return others
}
