package gates

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/reasons"
)

// NotFound is the blocker for an object that does not exist.
func NotFound(r Ref) Result {
	result := Waits(ReasonNotFound, "%s does not exist", r)
	result.Object = r
	if r.Namespace == "" {
		return result.WithHint("Create it, or check the name.")
	}
	return result.WithHint("Create it, or check the name and namespace.")
}

// Terminating is the blocker for an object that is being deleted.
func Terminating(r Ref) Result {
	return Waits(reasons.Terminating, "%s is being deleted", r).
		WithHint("It must be created again; if it lingers, see its finalizers: %s", r.Describe())
}

// StaleStatus is the blocker for a status that describes an older generation.
func StaleStatus(r Ref, observed, generation int64) Result {
	return Waits(ReasonStaleStatus, "the status of %s describes generation %d, not %d", r, observed, generation).
		WithHint("Its controller has not seen the latest change; if this lasts, check that it runs.")
}

// Condition is what all kinds of status condition have in common.
type Condition struct {
	Type               string      `json:"type"`
	Status             string      `json:"status"`
	Reason             string      `json:"reason"`
	Message            string      `json:"message"`
	LastTransitionTime metav1.Time `json:"lastTransitionTime"`
}

// IsTrue is false for a condition that is missing.
func (c Condition) IsTrue() bool { return c.Status == string(metav1.ConditionTrue) }

// Conditions are those of one status.
type Conditions []Condition

// Find returns the zero Condition if there is none of the type.
func (cs Conditions) Find(conditionType string) Condition {
	for _, c := range cs {
		if c.Type == conditionType {
			return c
		}
	}
	return Condition{}
}

// Age is how long ago a time on the API server's clock was, at least. A time that is unknown has no age.
func Age(reader Reader, t time.Time) time.Duration {
	if t.IsZero() {
		return 0
	}
	return max(0, reader.ServerTime().Sub(t))
}

// LastWrite returns a time, on the API server's clock, after which none of the chosen managers has changed the
// object. With no choice it is about all of them. It is zero if the object has no record of its writes.
func LastWrite(object metav1.Object, chosen func(metav1.ManagedFieldsEntry) bool) (last time.Time) {
	for _, entry := range object.GetManagedFields() {
		if entry.Time == nil || chosen != nil && !chosen(entry) {
			continue
		}
		// The record is rounded down to the second.
		if written := entry.Time.Add(time.Second); written.After(last) {
			last = written
		}
	}
	return last
}
