package gateargs

import (
	"maps"
	"slices"
	"strings"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/pkg/requires"
)

// Spec reads the annotations of a pod whose gate has these arguments. A pod that
// was admitted when URLs ended only at white space keeps that reading: its gate
// checks the whole URL, and cannot be changed.
func (a Args) Spec(annotations map[string]string) (requires.Spec, error) {
	whole, err := requires.ParseWholeURLs(annotations[names.Requires])
	splittable := func(r requires.Requirement) bool { return strings.ContainsAny(r.Address, ",;") }
	unchecked := func(r requires.Requirement) bool { return splittable(r) && !a.Runs(r) }
	if err != nil || !slices.ContainsFunc(whole, splittable) || slices.ContainsFunc(whole, unchecked) {
		return requires.FromAnnotations(annotations)
	}
	// Only the settings are still to be read, and they need some requirement beside them.
	settings := maps.Clone(annotations)
	settings[names.Requires] = whole[0].String()
	spec, err := requires.FromAnnotations(settings)
	if err == nil {
		spec.Requirements = whole
	}
	return spec, err
}

// Runs reports whether the gate makes this check. An argument that Decode could not read counts if it names the same target.
func (a Args) Runs(r requires.Requirement) bool {
	target, _, _ := strings.Cut(r.String(), " ")
	return slices.ContainsFunc(a.Checks, func(check requires.Requirement) bool { return check.String() == r.String() }) ||
		slices.ContainsFunc(a.unread, func(arg string) bool { return strings.Contains(arg+" ", "="+target+" ") })
}

// With adds the checks of the pod's other waiting container.
func (a Args) With(other Args) Args {
	a.Checks, a.unread = slices.Concat(a.Checks, other.Checks), slices.Concat(a.unread, other.unread)
	return a
}

// Partial reports whether Decode met an argument that it could not read.
func (a Args) Partial() bool { return len(a.unread) > 0 }
