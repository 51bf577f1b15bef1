package controller

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/injector/controller/plan"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/internal/refusal"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/gates"
)

// maxNotes bounds the Events about one pod that are not changes of its condition.
const maxNotes = 16

// notesFor lists what is worth telling a pod's owner besides its blockers.
func notesFor(all plan.Requirements, results map[string]gates.Result, stored verdict.Verdict) (notes []gates.Note) {
	for _, r := range all.Requirements {
		result := results[r.String()]
		notes = append(notes, result.Notes...)
		if !result.MutatesPods {
			continue
		}
		// Until its configuration exists, nobody can tell that a hook mutates pods.
		blockedBefore := slices.ContainsFunc(stored.Items, func(item verdict.Item) bool {
			return item.Requirement == r.Redacted() && item.State != verdict.Ready
		})
		if result.State != gates.Ready || blockedBefore {
			notes = append(notes, gates.Note{Warning: true, Reason: reasons.MutationMayBeMissing, Message: fmt.Sprintf(
				"%s mutates pods, and was not working when this pod was created. Waiting cannot apply a missed "+
					"mutation: if the pod needs it, recreate the pod once the webhook works.", r.Redacted())})
		}
	}
	return notes
}

func (c *controller) emitOnce(e *podEntry, note gates.Note) {
	if len(e.emitted) < maxNotes && !slices.Contains(e.emitted, note) {
		e.emitted = append(e.emitted, note)
		c.emit(&e.pod.ObjectMeta, note)
	}
}

// emitIfRefused keeps a pod from waiting in silence when an admission policy or webhook refuses our writes to it.
func (c *controller) emitIfRefused(e *podEntry, err error) {
	if e.pod != nil && isRefusal(err) {
		c.emitOnce(e, gates.Note{Warning: true, Reason: podstate.ReasonRefused, Message: "readygate cannot update this pod, and keeps trying: " + explainRefusal(e.pod, err)})
	}
}

// explainRefusal puts a remedy first, since OpenShift's own message may be too long to keep.
func explainRefusal(p *podstate.Pod, err error) string {
	if !strings.Contains(err.Error(), "unable to validate against any security context constraint") {
		return err.Error()
	}
	grant := gates.Command("oc", "adm", "policy", "add-scc-to-user", cmp.Or(p.SCC, "SCC"), "-z", p.Account, "-n", p.Namespace)
	return fmt.Sprintf("OpenShift judges the update by the constraints of the pod's account and of readygate's, not by those of the pod's creator. "+
		"Have its creator run `%s`, or recreate the pod in init mode, or let every pod of its account use the constraint: `%s`. OpenShift says: %v",
		p.ReleaseCommand(), grant, err)
}

// isRefusal counts internal errors and time-outs too, since a broken or hanging webhook causes them.
func isRefusal(err error) bool {
	return refusal.Of(err).Denied || apierrors.IsInternalError(err) || apierrors.IsTimeout(err)
}

// reportTransition counts and logs a change of a pod's condition, and emits its Event.
func (c *controller) reportTransition(before, after *podstate.Pod, now time.Time) {
	reason := after.Condition.Reason
	if outcome := after.Outcome(); outcome != "" && before.Outcome() == "" {
		c.Metrics.waits.WithLabelValues(before.Mode(), outcome).Observe(now.Sub(after.CreationTimestamp.Time).Seconds())
	}
	c.Log.V(1).Info("Updated the pod", "pod", after.Key(), "reason", reason, "message", after.Condition.Message)
	if reason == podstate.ReasonReady && before.Condition.Reason == "" || reason == podstate.ReasonRefused || reason == podstate.ReasonWaitingForNode {
		return // it never waited, or an Event from emitIfRefused or the scheduler says it already
	}
	gateRemoved := reason == podstate.ReasonReleased && after.Verdict.State != verdict.Ready
	warning := gateRemoved || slices.Contains([]string{podstate.ReasonFailed, podstate.ReasonTimedOut, podstate.ReasonInvalid, podstate.ReasonGateNotRunning}, reason)
	c.emit(&after.ObjectMeta, gates.Note{Warning: warning, Reason: reason, Message: after.Condition.Message})
}

func (c *controller) emit(about *metav1.ObjectMeta, note gates.Note) {
	kind := corev1.EventTypeNormal
	if note.Warning {
		kind = corev1.EventTypeWarning
	}
	ref := &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: about.Namespace, Name: about.Name, UID: about.UID}
	c.events.Event(ref, kind, note.Reason, sanitize.Clip(sanitize.Line(note.Message), podstate.MaxMessage))
}
