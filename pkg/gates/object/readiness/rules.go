package readiness

import (
	"context"
	_ "embed"
	"errors"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"ready.io/readygate/internal/celexpr"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/reasons"
)

//go:embed rules.yaml
var rulesYAML string

// rule is an entry of rules.yaml, which says what each field means.
type rule struct {
	Group         string      `yaml:"group"`
	Kinds         []string    `yaml:"kinds"`
	Idle          *expression `yaml:"idle"`
	IdleSays      string      `yaml:"idleSays"`
	Failed        *expression `yaml:"failed"`
	InProgress    *expression `yaml:"inProgress"`
	Current       *expression `yaml:"current"`
	NeedsNoStatus *expression `yaml:"needsNoStatus"`
}

// expression is compiled when an object first needs it.
type expression struct {
	text     string
	compiled func() (*celexpr.Expression, error)
}

func (e *expression) UnmarshalYAML(node *yaml.Node) error {
	e.compiled = sync.OnceValues(func() (*celexpr.Expression, error) { return celexpr.Compile(e.text) })
	return node.Decode(&e.text)
}

var rules = sync.OnceValue(func() (all []*rule) {
	decoder := yaml.NewDecoder(strings.NewReader(rulesYAML))
	decoder.KnownFields(true)
	if err := decoder.Decode(&all); err != nil {
		panic("rules.yaml: " + err.Error())
	}
	return all
})

func ruleFor(group, kind string) *rule {
	for _, r := range rules() {
		suffix, isWildcard := strings.CutPrefix(r.Group, "*")
		if (r.Group == group || isWildcard && strings.HasSuffix(group, suffix)) && (r.Kinds == nil || slices.Contains(r.Kinds, kind)) {
			return r
		}
	}
	return nil
}

func (s *subject) byRule(ctx context.Context, r *rule) Answer {
	wasCutShort := false
	holds := func(e *expression) bool {
		held, err := e.holds(ctx, s.Object.Object)
		wasCutShort = wasCutShort || err != nil
		return held
	}
	answer := s.applyRule(r, holds)
	if wasCutShort {
		return notYet(reasons.CELTooCostly, "the built-in rule exceeds its cost limit on %s", s).withHint("Say when it is ready with a CEL expression in its annotation %s.", names.ReadyWhen)
	}
	return answer
}

func (s *subject) applyRule(r *rule, holds func(*expression) bool) Answer {
	if holds(r.NeedsNoStatus) {
		return allOf(s.ignoringGeneration().readSigns().bad)
	}
	var generation signs
	s.readGeneration(&generation)
	switch {
	case len(generation.outdated) > 0:
		return allOf(generation.outdated)
	case holds(r.Idle):
		return s.idle(r.IdleSays)
	case holds(r.Failed):
		return s.failed("%s has failed", s)
	case holds(r.InProgress):
		return s.notCurrent()
	case r.Current == nil:
		return s.withoutRule()
	case holds(r.Current):
		return Answer{State: Ready}
	}
	return s.notCurrent()
}

// notCurrent borrows its explanation from the general signs, but not their verdict.
func (s *subject) notCurrent() Answer {
	if isEmpty(s.Object.Object["status"]) {
		return notYet(reasons.NoStatus, "%s has no status yet", s).withHint("Check that its controller runs.")
	}
	if answer := allOf(s.readSigns().bad); answer.State == NotYet {
		return answer
	}
	return s.blocked(reasons.InProgress, "%s is not ready", s).because("", s.summary())
}

// holds is false if the expression reads a field that is not there. An error means that it could not run to its end.
func (e *expression) holds(ctx context.Context, object fields) (bool, error) {
	if e == nil || isAlwaysTrue(e.text) {
		return e != nil, nil
	}
	compiled, err := e.compiled()
	if err != nil {
		return false, err
	}
	held, err := compiled.Holds(ctx, object)
	if errors.Is(err, celexpr.ErrTooCostly) {
		return false, err
	}
	return held, nil
}
