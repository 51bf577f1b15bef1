package gates

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// serverClock is a Cluster that knows the API server's time, which a laptop's may be far from.
type serverClock interface {
	// ServerTime may be behind that clock, but is never ahead of it.
	ServerTime() time.Time
}

// timekeeper is a Cluster that repeats a check, and so can time what it sees.
type timekeeper interface {
	// Lasted reports whether a fact, known to be at least age old, is at least d old. If not, the check
	// is repeated when it will be. A fact that one evaluation does not mention is forgotten.
	Lasted(fact string, age, d time.Duration) bool
}

// age is how long ago a time on the API server's clock was, at least. A time that is unknown has no age.
func (c *check) age(t time.Time) time.Duration {
	if t.IsZero() {
		return 0
	}
	if clock, ok := c.cluster.(serverClock); ok {
		return max(0, clock.ServerTime().Sub(t))
	}
	return max(0, time.Since(t))
}

func (c *check) lasted(fact string, age, d time.Duration) bool {
	if keeper, ok := c.cluster.(timekeeper); ok {
		return keeper.Lasted(fact, age, d)
	}
	return age >= d
}

// lastWrite returns a time, on the API server's clock, after which none of the chosen managers has changed the
// object. With no choice it is about all of them. It is zero if the object has no record of its writes.
func lastWrite(object metav1.Object, chosen func(metav1.ManagedFieldsEntry) bool) (last time.Time) {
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
