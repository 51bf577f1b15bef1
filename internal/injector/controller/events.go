package controller

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/gates"
)

// maxNotes bounds what is remembered, and said, about one pod.
const maxNotes = 16

// notesFor lists what is worth telling a pod's owner besides its blockers.
func notesFor(n needs, results []gates.Result, stored verdict.Verdict) (notes []gates.Note) {
	for i, r := range n.evaluated() {
		result := results[i]
		notes = append(notes, result.Notes...)
		if !result.MutatesPods {
			continue
		}
		// Until its configuration exists, nobody can tell that a hook mutates pods.
		blockedBefore := slices.ContainsFunc(stored.Items, func(item verdict.Item) bool {
			return item.Requirement == r.Redacted() && item.State != verdict.Ready
		})
		if result.State != gates.Ready || blockedBefore {
			notes = append(notes, gates.Note{Warning: true, Reason: "MutationMayBeMissing", Message: fmt.Sprintf(
				"%s mutates pods, and was not working when this pod was created. Waiting cannot apply a missed "+
					"mutation: if the pod needs it, recreate the pod once the webhook works.", r.Redacted())})
		}
	}
	return notes
}

func (c *controller) sayOnce(w *waiter, note gates.Note) {
	if w.said[note] || len(w.said) >= maxNotes {
		return
	}
	if w.said == nil {
		w.said = map[gates.Note]bool{}
	}
	w.said[note] = true
	c.say(&w.pod.ObjectMeta, note)
}

// sayIfRefused keeps a pod from waiting in silence when an admission policy or webhook refuses our writes to it.
func (c *controller) sayIfRefused(w *waiter, err error) {
	if w.pod != nil && isRefusal(err) {
		c.sayOnce(w, gates.Note{Warning: true, Reason: reasonRefused, Message: "readygate cannot update this pod, and keeps trying: " + err.Error()})
	}
}

func isRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsInternalError(err)
}

// announce reports a change of a pod's condition.
func (c *controller) announce(before, after *pod, now time.Time) {
	reason := after.condition.reason
	if outcome := outcomeOf(after); outcome != "" && outcomeOf(before) == "" {
		c.Metrics.waits.WithLabelValues(modeOf(before), outcome).Observe(now.Sub(after.CreationTimestamp.Time).Seconds())
	}
	c.Log.V(1).Info("Updated the pod", "pod", after.key(), "reason", reason, "message", after.condition.message)
	if reason == reasonReady && before.condition.reason == "" || reason == reasonRefused {
		return // it never waited, or sayIfRefused has told
	}
	gateRemoved := reason == reasonReleased && verdict.Parse(after.Annotations[names.Verdict]).State != verdict.Ready
	warning := reason == reasonFailed || reason == reasonTimedOut || reason == reasonInvalid || gateRemoved
	c.say(&after.ObjectMeta, gates.Note{Warning: warning, Reason: reason, Message: after.condition.message})
}

func (c *controller) say(about *metav1.ObjectMeta, note gates.Note) {
	kind := corev1.EventTypeNormal
	if note.Warning {
		kind = corev1.EventTypeWarning
	}
	ref := &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: about.Namespace, Name: about.Name, UID: about.UID}
	c.events.Event(ref, kind, note.Reason, sanitize.Clip(sanitize.Line(note.Message), maxMessage))
}
