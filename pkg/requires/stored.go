package requires

import (
	"slices"
	"strings"
)

// Pods, gate arguments, ReadyPolicies and ReadyRecords outlive the release that admitted them. This file keeps their
// meaning where the grammar has since become stricter.

// FromStored is FromAnnotations for text that is already in a cluster. gateChecks are those of the pod's gate, if it
// has one: a gate that was given a URL with the requirements after it cannot be changed, so the pod keeps that reading.
func FromStored(annotations map[string]string, gateChecks []Requirement, validate ...func(Requirement) error) (Spec, error) {
	wasSplit := func(r Requirement) bool { return strings.ContainsAny(r.Address, ",;") && !r.In(gateChecks) }
	whole, err := (&parser{stored: true, wholeURLs: true, validate: validate}).spec(annotations)
	if err == nil && !slices.ContainsFunc(whole.Requirements, wasSplit) {
		return whole, nil
	}
	return (&parser{stored: true, validate: validate}).spec(annotations)
}

// ParseWholeURLs reads a gate's argument, in which a URL ends only at white space.
func ParseWholeURLs(text string) ([]Requirement, error) {
	return (&parser{stored: true, wholeURLs: true}).requirementsOf(text)
}

var (
	storedLabels   = []string{"once", "selector", "image", "container"}
	storedHTTPText = []string{"method", "body", "header", "matches", "user", "password", "ca", "cert", "key", "container"}
	// storedInPodText applies to every check in the pod.
	storedInPodText = []string{"password-file", "server-name", "master", "attempt-timeout"}

	// storedAsText has the option names that, after a comma, are part of a stored selector or value.
	storedAsText = map[Kind][]string{
		Pod:    storedLabels,
		Job:    append([]string{"min"}, storedLabels...),
		Object: {"once", "selector", "min"},
		HTTP:   storedHTTPText,
		HTTPS:  storedHTTPText,
	}
)

func (k kind) asStored() *kind {
	k.textAfterComma = storedAsText[k.name]
	if k.inPod {
		k.textAfterComma = slices.Concat(k.textAfterComma, storedInPodText)
	}
	return &k
}
