package gates

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/sanitize"
)

// Blocker is one obstacle. Its texts are apart so that each waiter can be told those that it may see.
type Blocker struct {
	// Reason is a CamelCase word, Message what was seen and Hint what to do. Anyone may see them.
	Reason, Message, Hint string
	// Object is the one that does not work.
	Object Ref
	// Code is the object's own one-word reason, which anyone may see. Detail has its other words, for those who may read it.
	Code, Detail string
	// DetailedHint takes the place of Hint for those who may see Detail.
	DetailedHint string
	// Cause is what is wrong beneath the object.
	Cause *Cause
	// NearMiss is the name of another object, which may have been meant.
	NearMiss string
	// Denied is the permission that the reader lacked.
	Denied *Permission
	// Needs are pods that must start before the obstacle can go.
	Needs []Need
	// Terminal says that it will not go by itself.
	Terminal bool
	// Idle says that the object is meant to be so. It completes a sentence about the object, as in "is suspended".
	Idle string
	// Public says that the waiter may ask only because the namespace is public. No check sets it.
	Public bool
}

// Cause is the same for every check that one broken object blocks.
type Cause struct {
	Object        Ref
	Message, Hint string
	// Detail is free text from the cluster, such as a line of a log.
	Detail string
}

// AllPods is the Pods of a Need that no pod may be missing from.
const AllPods = -1

// Need is an object without which a requirement cannot hold. With neither Name nor Selector it is the waiting pod.
type Need struct {
	Kind, Namespace string
	Name, Selector  string
	// Pods is how many of the matching pods, or of the object's own, must have started. Zero asks only that it exists.
	Pods int
	// SameNode counts only the pods on the waiting pod's node.
	SameNode bool
	// UnlessOwn waives the need for a pod that is itself among those pods.
	UnlessOwn bool
}

// The reasons that callers of the checks test for.
const (
	ReasonInvalid         = reasons.InvalidRequirement
	ReasonNoMatch         = reasons.NoMatch
	ReasonNotFound        = reasons.NotFound
	ReasonRoutePending    = reasons.RoutePending
	ReasonStaleStatus     = reasons.StaleStatus
	ReasonUnknownResource = reasons.UnknownResource
)

// WithHint sets the first blocker's hint.
func (r Result) WithHint(format string, args ...any) Result {
	r.Hint = fmt.Sprintf(format, args...)
	return r
}

// ForGood marks the first blocker as Terminal.
func (r Result) ForGood() Result {
	r.Terminal = true
	return r
}

// Intended marks the first blocker as Idle.
func (r Result) Intended(how string) Result {
	r.Idle = how
	return r
}

// Needing gives every blocker these needs.
func (r Result) Needing(needs ...Need) Result {
	return r.Each(func(b *Blocker) { b.Needs = needs })
}

// Quoting adds an object's own reason and message. A reason that is not one word may be anything, so it is a Detail.
func (r Result) Quoting(object Ref, reason, message string) Result {
	r.Object = object
	if IsCode(reason) {
		r.Code, reason = reason, ""
	}
	r.Detail = Quote(JoinNonEmpty(": ", reason, message))
	return r
}

var code = regexp.MustCompile(`^[A-Z][A-Za-z]{0,63}$`)

// IsCode reports whether an object's reason is one CamelCase word.
func IsCode(reason string) bool { return code.MatchString(reason) }

// Suggesting sets NearMiss. It passes over names that differ in a number: migrate-v41 is the last version,
// and no slip for migrate-v42.
func (r Result) Suggesting(typed string, existing []string) Result {
	digits := func(s string) string {
		return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsDigit(r) }), "")
	}
	candidates := slices.DeleteFunc(slices.Clone(existing), func(name string) bool { return name == typed || digits(name) != digits(typed) })
	r.NearMiss = Quote(sanitize.Nearest(typed, candidates))
	return r
}
