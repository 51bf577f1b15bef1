package query

import (
	"fmt"
	"slices"
	"strings"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/query/set"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/workload"
	"ready.io/readygate/pkg/requires"
)

// maxNotesForPods bounds the notes of a set's objects, each of which becomes an Event.
const maxNotesForPods = 8

// member is one of a set's objects, with what it means to the waiter.
type member struct {
	*gates.Child
	standing
	heldBy  *member  // an earlier one whose blocker has the same cause
	holdsUp []string // the later ones
}

// tally sorts a set's objects by their standing.
type tally struct {
	all, blocked, idle       []*member
	working, waiting, unseen int
	// Of the workloads that are not hooks. Those that are not Jobs are long-running.
	workloads, workingJobs, workingLongRunning, scaledToZero int
	ownIsLongRunning                                         bool
}

// concludeSet takes the facts of a set, and what its own blockers mean to the waiter.
func (c caller) concludeSet(facts, own gates.Result) gates.Result {
	t := c.tally(facts)
	if own.State != gates.Ready && len(t.all) == 0 {
		return own
	}
	result := c.together(facts.Object, t)
	if own.State != gates.Ready {
		own.Message = gates.JoinNonEmpty("; ", own.Message, result.Message)
		result.Blocker = own.Blocker
		if result.State != gates.Failed {
			result.State = own.State
		}
	}
	result.Notes = append(own.Notes, c.notesOf(t.all)...)
	result.Remember, result.Transient = own.Remember, own.Transient
	if result.State == gates.Ready {
		result.Message = own.Message
		result.Notes = append(result.Notes, c.leftOut(t.idle)...)
	}
	for _, m := range t.all {
		result.MutatesPods = result.MutatesPods || m.MutatesPods && m.idle == ""
		result.Transient = result.Transient || m.Transient && m.state != gates.Ready
		if !c.asker.IsPod() { // no verdict shows them
			result.Children = append(result.Children, c.childOf(m))
		}
	}
	return result
}

func (c caller) tally(facts gates.Result) (t tally) {
	byCause := map[gates.Ref]*member{}
	for child := range set.Objects(facts) {
		longRunning := child.Object.Resource != gates.Jobs && slices.Contains(gates.Workloads, child.Object.Resource)
		if c.leavesOut(child) {
			t.ownIsLongRunning = t.ownIsLongRunning || longRunning
			continue
		}
		m := &member{Child: child, standing: c.weigh(&child.Result)}
		t.all = append(t.all, m)
		if (longRunning || child.Object.Resource == gates.Jobs) && m.idle != set.IsHook {
			t.workloads++
		}
		switch {
		case m.state == "":
			t.unseen++
		case m.state != gates.Ready:
			t.block(m, byCause)
		case m.idle != "":
			t.idle = append(t.idle, m)
			t.scaledToZero += count(child.Reason == workload.ReasonScaledToZero)
		default:
			t.working++
			t.workingLongRunning += count(longRunning)
			t.workingJobs += count(child.Object.Resource == gates.Jobs)
		}
	}
	// The order is kept otherwise, so that what the others rest on comes first.
	slices.SortStableFunc(t.blocked, func(a, b *member) int { return count(b.state == gates.Failed) - count(a.state == gates.Failed) })
	return t
}

func (t *tally) block(m *member, byCause map[gates.Ref]*member) {
	t.blocked = append(t.blocked, m)
	t.waiting += count(m.state == gates.Waiting)
	cause := m.blockers[0].Cause
	if slices.ContainsFunc(m.blockers, func(b gates.Blocker) bool { return b.Cause == nil || b.Cause.Object != cause.Object }) {
		return
	}
	if first := byCause[cause.Object]; first == nil {
		byCause[cause.Object] = m
	} else if m.state != gates.Failed || first.state == gates.Failed {
		m.heldBy, first.holdsUp = first, append(first.holdsUp, m.Requirement)
	}
}

func count(is bool) int {
	if is {
		return 1
	}
	return 0
}

// leavesOut is true of what cannot be ready before the waiter starts. Its siblings can be absent, though.
func (c caller) leavesOut(child *gates.Child) bool {
	if c.requirement.Kind == requires.Absent && child.Object.Resource == gates.Pods {
		return c.waiter.isOwn(child.Object)
	}
	return c.waiter.isOwn(child.Object) || c.waiter.isSibling(child)
}

// together holds when all objects do or, with min=, that many that are not idle. listed is what a * lists.
func (c caller) together(listed gates.Ref, t tally) gates.Result {
	r := c.requirement
	switch {
	case t.unseen > 0:
		return gates.Result{}
	case r.Min > 0 && t.working >= r.Min:
		return gates.Holds()
	case len(t.blocked) > 0:
		return c.firstBlockers(t)
	case r.Kind == requires.Absent, r.Kind == requires.Manifest, r.Kind == requires.Helm && !t.isSwitchedOff():
		return gates.Holds()
	case r.Kind == requires.Namespace && t.workloads == 0:
		return gates.Waits(reasons.NoWorkloads, "namespace %s has no Deployment, StatefulSet, DaemonSet or Job to wait for", r.Name).
			WithHint("Install its workloads, or check the name with: kubectl get namespaces")
	case len(t.all) == 0:
		return gates.Waits(gates.ReasonNoMatch, "no %s matches", listed.Resource.Kind).WithHint("Check the labels and the namespace: %s", listCommand(listed))
	case r.Min > 0:
		return gates.Waits(reasons.TooFewMatches, "%d of the %d objects required are there and not idle", t.working, r.Min).WithHint("Create more, or lower min= in the requirement.")
	case t.working == 0, r.Kind == requires.Helm, r.Kind == requires.Namespace && (t.isSwitchedOff() || t.workingLongRunning+t.workingJobs == 0):
		return gates.Waits(reasons.AllIdle, "nothing in it runs: %s", sanitize.FirstFew(describeIdle(t.idle), "; ")).WithHint("Scale up or resume at least one of these.")
	}
	return gates.Holds()
}

// isSwitchedOff does not let a ConfigMap, or a Job that completed long ago, stand in for workloads that are all scaled to zero.
func (t tally) isSwitchedOff() bool {
	return t.scaledToZero > 0 && t.workingLongRunning == 0 && !t.ownIsLongRunning
}

// firstBlockers tells each cause once.
func (c caller) firstBlockers(t tally) gates.Result {
	causes := slices.DeleteFunc(slices.Clone(t.blocked), func(m *member) bool { return m.heldBy != nil })
	var first gates.Result
	messages := make([]string, len(causes))
	for i, m := range slices.Backward(causes[:min(len(causes), sanitize.Few)]) {
		first = c.childOf(m).Result
		messages[i] = m.Requirement + ": " + first.Message
	}
	counts := t.notReady()
	if needed := c.requirement.Min; needed > 0 {
		counts = fmt.Sprintf("%d of the %d objects required are ready", t.working, needed)
		if t.working+t.waiting >= needed {
			first.State = gates.Waiting
		}
	}
	return gates.Result{State: first.State, Blocker: gates.Blocker{Reason: first.Reason, Message: counts + ": " + sanitize.FirstFew(messages, "; "), Hint: first.Hint}}
}

func (c caller) childOf(m *member) gates.Child {
	child := gates.Child{Requirement: m.Requirement, Result: c.tell(&m.Result, m.standing)}
	if m.heldBy != nil {
		child.HeldBy = m.heldBy.Requirement
	}
	if len(m.holdsUp) > 0 {
		child.Message += "; this holds up " + sanitize.FirstFew(m.holdsUp, ", ")
	}
	return child
}

func (c caller) notesOf(members []*member) (notes []gates.Note) {
	said := map[gates.Note]bool{}
	for _, m := range members {
		for _, note := range c.notes(&m.Result, m.standing) {
			if !said[note] && (len(notes) < maxNotesForPods || !c.asker.IsPod()) {
				said[note], notes = true, append(notes, note)
			}
		}
	}
	return notes
}

// leftOut says what a pass does not vouch for. A person is told all of it, and a pod's Event the first few.
func (c caller) leftOut(idle []*member) []gates.Note {
	if len(idle) == 0 {
		return nil
	}
	list := strings.Join
	if c.asker.IsPod() {
		list = sanitize.FirstFew
	}
	return []gates.Note{{Reason: reasons.NotWaitedFor, Message: notWaitedFor(idle) + ": " + list(describeIdle(idle), "; ")}}
}

func describeIdle(idle []*member) (texts []string) {
	for _, m := range idle {
		texts = append(texts, m.Requirement+" "+m.idle)
	}
	return texts
}

func listCommand(listed gates.Ref) string {
	get := gates.Kubectl(listed.Namespace, "get", listed.Resource.GroupResource().String(), "--show-labels")
	if listed.Namespace == "" && listed.Resource.Namespaced {
		return get + " --all-namespaces"
	}
	return get
}
