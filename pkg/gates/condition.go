package gates

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// conditionHolds reads status.conditions or, where those lack the type, the conditions for each parent.
func (c *check) conditionHolds(object *unstructured.Unstructured) Result {
	status := fieldsOf(object.Object["status"])
	if len(newest(status, c.r.Test.Condition)) == 0 {
		if parts := c.conditionForParents(object); len(parts) > 0 {
			return AllOf(parts...)
		}
	}
	return c.conditionIn(status, object)
}

// conditionIn judges the conditions that holder lists. It ignores letter case, as `kubectl wait` does.
func (c *check) conditionIn(holder fields, object *unstructured.Unstructured) Result {
	wanted := cmp.Or(c.r.Test.ConditionStatus, string(metav1.ConditionTrue))
	see := c.target.kubectl("describe")
	var parts []Result
	for _, condition := range newest(holder, c.r.Test.Condition) {
		actual := text(condition["status"])
		switch current := c.isCurrent(object, condition); {
		case current.State != Ready:
			parts = append(parts, current)
		case strings.EqualFold(actual, wanted):
			parts = append(parts, ready())
		default:
			if !c.mayQuote && !containsAny([]string{strings.ToLower(actual)}, "true", "false", "unknown") {
				actual = "something else"
			}
			parts = append(parts, waiting(reasonConditionNotMet, "condition %s of %s is %s, not %s%s",
				c.r.Test.Condition, c.target, quote(actual), wanted, c.why(text(condition["reason"]), text(condition["message"]))).withHint("See why: %s", see))
		}
	}
	if len(parts) > 0 {
		return AllOf(parts...)
	}
	if current := c.isCurrent(object, nil); current.State != Ready {
		return current
	}
	return waiting("ConditionMissing", "%s has no condition %s", c.target, c.r.Test.Condition).
		withHint("Its controller has not reported yet, or calls the condition something else: %s", see)
}

// newest returns the last word on a type of condition, which some controllers
// keep a history of. It returns several when their order cannot be told.
func newest(holder fields, conditionType string) []fields {
	history := slices.DeleteFunc(entriesOf(holder["conditions"]), func(condition fields) bool {
		return !strings.EqualFold(text(condition["type"]), conditionType)
	})
	if len(history) < 2 || slices.ContainsFunc(history, func(condition fields) bool { return changedAt(condition).IsZero() }) {
		return history
	}
	byTime := func(a, b fields) int { return changedAt(a).Compare(changedAt(b)) }
	// Times are in whole seconds, so ties are settled by the direction in which the list runs.
	switch byTime(history[0], history[len(history)-1]) {
	case -1:
		slices.Reverse(history)
		fallthrough
	case 1:
		return []fields{slices.MaxFunc(history, byTime)}
	}
	latest := slices.MaxFunc(history, byTime)
	return slices.DeleteFunc(history, func(condition fields) bool { return byTime(condition, latest) < 0 })
}

func changedAt(condition fields) time.Time {
	at, _ := time.Parse(time.RFC3339, cmp.Or(text(condition["lastTransitionTime"]), text(condition["lastUpdateTime"])))
	return at
}
