package lint

import (
	"errors"

	"go.yaml.in/yaml/v3"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/pkg/requires"
)

// position counts lines and characters from 1.
type position struct{ line, column int }

func positionOf(n *yaml.Node) position { return position{n.Line, n.Column} }

// positionIn locates a line of a value. Only in a literal block ("|") are a value's lines those of the file.
func positionIn(value *yaml.Node, line int) position {
	if value.Style&yaml.LiteralStyle == 0 {
		return positionOf(value)
	}
	return position{value.Line + line, value.Column}
}

// lineOf finds a requirement in a valid annotation. The parser tells positions only in errors, so it is made to refuse that one.
func lineOf(wanted requires.Requirement, annotation string) int {
	_, err := requires.FromAnnotations(map[string]string{names.Requires: annotation}, func(r requires.Requirement) error {
		if r.String() == wanted.String() {
			return errors.ErrUnsupported
		}
		return nil
	})
	if refusal, ok := errors.AsType[*requires.Error](err); ok {
		return refusal.Line
	}
	return 0
}
