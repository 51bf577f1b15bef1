package gates

import (
	"context"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// whenPresent reads an object, and judges it unless it is missing or terminating.
func (c *check) whenPresent(ctx context.Context, r ref, into metav1.Object, judge func() (Result, error)) (Result, error) {
	switch found, err := c.get(ctx, r, into); {
	case err != nil:
		return Result{}, err
	case !found:
		return c.missing(ctx, r), nil
	case into.GetDeletionTimestamp() != nil:
		return terminating(r), nil
	}
	return judge()
}

func notFound(r ref) Result {
	result := waiting(reasonNotFound, "%s does not exist", r)
	if r.namespace == "" {
		return result.withHint("Create it, or check the name.")
	}
	return result.withHint("Create it, or check the name and namespace.")
}

func terminating(r ref) Result {
	return waiting("Terminating", "%s is being deleted", r).
		withHint("It must be created again; if it lingers, see its finalizers: %s", r.kubectl("describe"))
}

func staleStatus(r ref, observed, generation int64) Result {
	return waiting(reasonStaleStatus, "the status of %s describes generation %d, not %d", r, observed, generation).
		withHint("Its controller has not seen the latest change; if this lasts, check that it runs.")
}

// condition is what all kinds of status condition have in common.
type condition struct {
	Type               string      `json:"type"`
	Status             string      `json:"status"`
	Reason             string      `json:"reason"`
	Message            string      `json:"message"`
	LastTransitionTime metav1.Time `json:"lastTransitionTime"`
}

type conditions []condition

func (cs conditions) find(conditionType string) condition {
	for _, c := range cs {
		if c.Type == conditionType {
			return c
		}
	}
	return condition{}
}

func (c condition) isTrue() bool { return c.Status == string(metav1.ConditionTrue) }

var reasonWord = regexp.MustCompile(`^[A-Z][A-Za-z]{0,63}$`)

// why returns " (Reason: message)". The message is free text, so it is shown
// only to a waiter who could read it anyway.
func (c *check) why(reason, message string) string {
	var parts []string
	if reasonWord.MatchString(reason) || c.mayQuote && reason != "" {
		parts = append(parts, reason)
	}
	if c.mayQuote && message != "" {
		parts = append(parts, message)
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + quote(strings.Join(parts, ": ")) + ")"
}
