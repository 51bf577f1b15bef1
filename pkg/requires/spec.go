package requires

import (
	"maps"
	"slices"
	"strings"
	"time"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/sanitize"
)

// Spec is all that a pod's annotations ask for.
type Spec struct {
	Requirements []Requirement
	// Timeout counts only if HasTimeout. An explicit 0 means for ever, whatever the default.
	Timeout    time.Duration
	HasTimeout bool
	// StartOnTimeout is on-timeout: start.
	StartOnTimeout bool
	StableFor      time.Duration
	// Scheduling is mode: scheduling.
	Scheduling bool
	Position   Position
	// Warnings point at text that is valid, but may not mean what its author thinks.
	Warnings []*Error
}

var (
	settingKeys = []string{names.Timeout, names.OnTimeout, names.StableFor, names.Mode, names.Position}
	knownKeys   = slices.Concat([]string{names.Requires, names.Verdict, names.ReadyWhen, names.FailedWhen, names.ApplyAfter}, settingKeys)
)

// FromAnnotations reads every ready.io/ annotation, and returns the zero Spec if
// they ask for nothing. Each validate function sees each requirement, and its error
// is given that requirement's position. Any error is an *Error.
func FromAnnotations(annotations map[string]string, validate ...func(Requirement) error) (Spec, error) {
	return (&parser{validate: validate}).spec(annotations)
}

func (p *parser) spec(annotations map[string]string) (Spec, error) {
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if err := checkKey(key); err != nil {
			return Spec{}, inAnnotation(key, err)
		}
	}
	var spec Spec
	text, hasRequirements := annotations[names.Requires]
	if hasRequirements {
		found, err := p.parseAnnotation(text)
		if err != nil {
			err.Annotation = names.Requires
			return Spec{}, err
		}
		spec.Requirements, spec.Warnings = found, p.warnings
		for _, warning := range spec.Warnings {
			warning.Annotation = names.Requires
		}
	}
	for _, key := range settingKeys {
		value, found := annotations[key]
		if !found {
			continue
		}
		if !hasRequirements {
			return Spec{}, inAnnotation(key, problem("there is nothing to wait for; add "+names.Requires+", or remove this annotation"))
		}
		if err := spec.set(key, value); err != nil {
			return Spec{}, inAnnotation(key, err)
		}
	}
	if spec.Timeout > 0 && spec.StableFor >= spec.Timeout && !spec.StartOnTimeout {
		return Spec{}, inAnnotation(names.StableFor, problem("the wait would always time out first; make this shorter than "+names.Timeout))
	}
	return spec, nil
}

func inAnnotation(key string, err error) *Error {
	e := errorAt(position{}, err)
	e.Annotation = sanitize.Clip(sanitize.Line(key), maxEcho)
	return e
}

func checkKey(key string) error {
	name, ours := strings.CutPrefix(strings.ToLower(key), names.Prefix)
	if !ours || slices.Contains(knownKeys, key) {
		return nil
	}
	var known []string
	for _, k := range knownKeys {
		known = append(known, strings.TrimPrefix(k, names.Prefix))
	}
	if near := sanitize.Nearest(name, known); near != "" {
		return problem("unknown annotation" + didYouMean(names.Prefix+near))
	}
	return problem("unknown annotation; use " + names.Requires + ", " + strings.Join(settingKeys, ", "))
}

func (spec *Spec) set(key, value string) (err error) {
	value = strings.TrimFunc(value, isSpace)
	if value == "" {
		return problem("the value is empty; give one, or remove this annotation")
	}
	var word string
	switch key {
	case names.Timeout:
		spec.HasTimeout = true
		spec.Timeout, err = ParseDuration(value)
	case names.StableFor:
		spec.StableFor, err = ParseDuration(value)
	case names.OnTimeout:
		word, err = oneOf(value, "fail", "start")
		spec.StartOnTimeout = word == "start"
	case names.Mode:
		word, err = oneOf(value, "init", "scheduling")
		spec.Scheduling = word == "scheduling"
	case names.Position:
		spec.Position, err = parsePosition(value)
	}
	return err
}
