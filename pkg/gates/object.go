package gates

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func (c *check) object(ctx context.Context) (Result, error) {
	if c.r.CEL != "" && c.forPod {
		end, err := celTurns.take(ctx, c.asker.namespace)
		if err != nil {
			return Result{}, err
		}
		defer end()
	}
	var content map[string]any
	found, err := c.get(ctx, c.target, &content)
	if !found {
		return notFound(c.target), err
	}
	object := &unstructured.Unstructured{Object: content}
	if object.GetDeletionTimestamp() != nil {
		return terminating(c.target), nil
	}
	status, _ := content["status"].(map[string]any)
	if observed, ok := observedGeneration(status); ok && observed < object.GetGeneration() {
		return staleStatus(c.target, observed, object.GetGeneration()), nil
	}
	exists := ready(object.GetUID())
	switch {
	case c.r.Condition != "":
		return allOf(exists, c.conditionHolds(status, object.GetGeneration())), nil
	case c.r.CEL != "":
		return allOf(exists, c.celHolds(ctx, content)), nil
	}
	return exists, nil
}

// conditionHolds ignores letter case, as `kubectl wait` does.
func (c *check) conditionHolds(status map[string]any, generation int64) Result {
	wanted := cmp.Or(c.r.ConditionStatus, string(metav1.ConditionTrue))
	see := c.target.kubectl("describe")
	entries, _ := status["conditions"].([]any)
	var parts []Result
	for _, entry := range entries {
		fields, _ := entry.(map[string]any)
		if !strings.EqualFold(text(fields["type"]), c.r.Condition) {
			continue
		}
		actual := text(fields["status"])
		switch observed, ok := observedGeneration(fields); {
		case ok && observed < generation:
			parts = append(parts, staleStatus(c.target, observed, generation))
		case strings.EqualFold(actual, wanted):
			parts = append(parts, ready())
		default:
			if !c.mayQuote && !containsAny([]string{strings.ToLower(actual)}, "true", "false", "unknown") {
				actual = "something else"
			}
			parts = append(parts, waiting(reasonConditionNotMet, "condition %s of %s is %s, not %s%s",
				c.r.Condition, c.target, quote(actual), wanted, c.why(text(fields["reason"]), text(fields["message"]))).hint("See why: %s", see))
		}
	}
	if len(parts) == 0 {
		return waiting(reasonConditionMissing, "%s has no condition %s", c.target, c.r.Condition).
			hint("Its controller has not reported yet, or calls the condition something else: %s", see)
	}
	return allOf(parts...)
}

// observedGeneration also reads the string that some controllers write.
func observedGeneration(fields map[string]any) (int64, bool) {
	generation, err := strconv.ParseInt(text(fields["observedGeneration"]), 10, 64)
	return generation, err == nil
}

// text returns a JSON scalar as text, and nothing for any other value.
func text(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case bool:
		return strconv.FormatBool(v)
	case int64:
		return strconv.FormatInt(v, 10)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return ""
}
