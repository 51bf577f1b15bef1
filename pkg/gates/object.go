package gates

import (
	"cmp"
	"context"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func (c *check) object(ctx context.Context) (Result, error) {
	if c.r.Test.CEL != "" && c.forPod {
		end, err := celTurns.take(ctx, cmp.Or(c.asker.namespace, c.home))
		if err != nil {
			return Result{}, err
		}
		defer end()
	}
	var content map[string]any
	found, err := c.get(ctx, c.target, &content)
	if err != nil {
		return Result{}, err
	} else if !found {
		return c.missing(ctx, c.target), nil
	}
	object := &unstructured.Unstructured{Object: content}
	// The items of a built-in list have no kind, and kstatus would find no rule for them.
	object.SetGroupVersionKind(c.target.resource.GroupVersion().WithKind(c.target.resource.Kind))
	if object.GetDeletionTimestamp() != nil {
		return terminating(c.target), nil
	}
	exists := ready(object.GetUID())
	var result Result
	switch {
	case c.r.Test.Exists:
		return exists, nil
	case !c.r.Test.IsSet():
		result, err = c.readyByDefault(ctx, object)
		return AllOf(exists, result), err
	case c.r.Test.Condition != "":
		result = c.conditionHolds(object)
	default:
		if result = c.isCurrent(object, nil); result.State == Ready {
			result = c.celHolds(ctx, content)
		}
	}
	if stalled := AllOf(c.abnormalConditions(object)...); result.State != Ready && stalled.hopeless {
		result = AllOf(result, stalled)
	}
	return AllOf(exists, result), nil
}

// isCurrent is Ready unless the condition, or failing that the status, says that it describes an older generation.
func (c *check) isCurrent(object *unstructured.Unstructured, condition fields) Result {
	observed, ok := observedGeneration(condition)
	if !ok {
		observed, ok = observedGeneration(fieldsOf(object.Object["status"]))
	}
	if !ok || observed >= object.GetGeneration() || c.r.Test.IgnoreGeneration {
		return ready()
	}
	stale := staleStatus(c.target, observed, object.GetGeneration())
	return stale.withHint("%s If it never updates observedGeneration, add generation=ignore.", stale.Hint)
}

// fields is a part of an object whose schema is unknown, so that any of it may have any type.
type fields = map[string]any

func fieldsOf(value any) fields {
	f, _ := value.(fields)
	return f
}

func entriesOf(value any) (entries []fields) {
	list, _ := value.([]any)
	for _, entry := range list {
		entries = append(entries, fieldsOf(entry))
	}
	return entries
}

// observedGeneration also reads the string that some controllers write.
func observedGeneration(holder fields) (int64, bool) {
	generation, err := strconv.ParseInt(text(holder["observedGeneration"]), 10, 64)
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
