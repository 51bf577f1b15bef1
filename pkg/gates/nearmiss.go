package gates

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"ready.io/readygate/internal/sanitize"
)

// namer is a Cluster that can list names for a hint. No answer rests on them, so it need not be complete.
type namer interface {
	Names(ctx context.Context, o Objects) []string
}

// missing is the blocker for an object that does not exist.
func (c *check) missing(ctx context.Context, r ref) Result {
	result := notFound(r)
	cluster, ok := c.cluster.(namer)
	if !ok || r != c.target || c.inSet() || !c.seesInto(r.namespace) || c.forPod && r.isSecret() {
		return result
	}
	return suggest(result, r.name, cluster.Names(ctx, r.matching("")))
}

// suggest passes over names that differ in a number: migrate-v41 is the last version, and no slip for migrate-v42.
func suggest(result Result, typed string, existing []string) Result {
	digits := func(s string) string {
		return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsDigit(r) }), "")
	}
	near := sanitize.Nearest(typed, slices.DeleteFunc(slices.Clone(existing), func(name string) bool { return name == typed || digits(name) != digits(typed) }))
	if near != "" {
		result.Hint = fmt.Sprintf("Did you mean %s? %s", quote(near), result.Hint)
	}
	return result
}
