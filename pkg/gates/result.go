package gates

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/jobrun"
	"ready.io/readygate/internal/owner"
)

// State is the outcome of a check. It is empty while the check has not been made.
type State string

const (
	// Ready means that the requirement holds.
	Ready = State(verdict.Ready)
	// Waiting means that it does not hold, or could not be checked.
	Waiting = State(verdict.Waiting)
	// Failed means that the wait should end. Only internal/query concludes that.
	Failed = State(verdict.Failed)
)

// Result is a check's answer. It stays the same while the cluster does.
type Result struct {
	State State
	// Blocker is the first obstacle, and Also has the others.
	Blocker
	Also []Blocker
	// Evidence identifies the objects that were found to work. It changes when one is deleted and recreated.
	Evidence string
	// Notes are worth saying once to each waiter, whatever the State.
	Notes []Note
	// MutatesPods reports that a matched webhook mutates pods, whatever the State.
	MutatesPods bool
	// Transient reports an obstacle whose end no watch will announce, such as an
	// error while looking. The whole check must be polled.
	Transient bool
	// NodeLocal is set if the result is Ready only on some nodes.
	NodeLocal *NodeLocal
	// Children are the objects of a set. One with Children of its own only groups them.
	Children []Child
	// Remember is the record to store before a pod is released on this result.
	Remember *Memory
	// Jobs is what one part of a job: requirement has found, for the part that decides.
	Jobs *jobrun.Evidence
}

// Memory is a ReadyRecord that is due to be written.
type Memory struct {
	// Record has what is to be added to Stored, which is nil if there was no record.
	Record, Stored *v1alpha1.ReadyRecord
	// Needed means that later pods would be stranded without it.
	Needed bool
}

// Child is one of the objects that a set stands for.
type Child struct {
	// Requirement is one that asks the same of this object alone.
	Requirement string
	Result
	// Owner is the workload, or else the controller, of a pod.
	Owner owner.Ref
	// HeldBy is the Requirement of an earlier child whose blocker has the same cause.
	HeldBy string
}

// Note is a remark that does not block.
type Note struct {
	Warning         bool
	Reason, Message string
}

// ReasonNotChecked marks a Note that says what a pass does not vouch for.
const ReasonNotChecked = reasons.NotChecked

// NotChecked returns a Ready result with such a note.
func NotChecked(format string, args ...any) Result {
	return Result{State: Ready, Notes: []Note{{Reason: ReasonNotChecked, Message: "not checked: " + fmt.Sprintf(format, args...)}}}
}

// Holds is the result of a check that passed on these objects.
func Holds(restsOn ...types.UID) Result {
	ids := make([]string, len(restsOn))
	for i, uid := range restsOn {
		ids[i] = string(uid)
	}
	return Result{State: Ready, Evidence: Evidence(ids)}
}

// Waits is a result with one blocker.
func Waits(reason, format string, args ...any) Result {
	return Result{State: Waiting, Blocker: Blocker{Reason: reason, Message: fmt.Sprintf(format, args...)}}
}

// Blockers returns all of the result's own, and none if it is Ready.
func (r Result) Blockers() []Blocker {
	if r.State == Ready || r.State == "" {
		return nil
	}
	return append([]Blocker{r.Blocker}, r.Also...)
}

// Blocks reports whether the result, or any of its children, has a blocker.
func (r Result) Blocks() bool {
	return r.State == Waiting || r.State == Failed || slices.ContainsFunc(r.Children, func(child Child) bool { return child.Blocks() })
}

// Size is about how many bytes of memory the result takes.
func (r Result) Size() int {
	const fixed = 640
	bytes := fixed + len(r.Evidence)
	for _, b := range r.Blockers() {
		bytes += fixed/2*(1+len(b.Needs)) + len(b.Message) + len(b.Hint) + len(b.Detail) + len(b.DetailedHint)
	}
	if r.NodeLocal != nil {
		const nodeName = 80
		bytes += 2*fixed + nodeName*len(r.NodeLocal.Nodes)
	}
	if r.Jobs != nil {
		bytes += r.Jobs.Size()
	}
	for i := range r.Children {
		bytes += r.Children[i].Size()
	}
	return bytes
}

// Each returns the result with every blocker changed.
func (r Result) Each(change func(*Blocker)) Result {
	blockers := r.Blockers()
	for i := range blockers {
		change(&blockers[i])
	}
	if len(blockers) > 0 {
		r.Blocker, r.Also = blockers[0], blockers[1:]
	}
	return r
}

// About says which part of a requirement the blockers concern.
func (r Result) About(subject string) Result {
	return r.Each(func(b *Blocker) { b.Message = subject + ": " + b.Message })
}

// Polled marks the result as Transient.
func (r Result) Polled() Result {
	r.Transient = true
	return r
}

// AllOf holds when every result does, and otherwise has the blockers of all.
func AllOf(results ...Result) Result {
	all := Result{State: Ready}
	var blockers []Blocker
	var ids []string
	for _, r := range results {
		blockers = append(blockers, r.Blockers()...)
		ids = append(ids, r.Evidence)
		if r.State == "" {
			all.State = ""
		}
		all.Notes = append(all.Notes, r.Notes...)
		all.Transient = all.Transient || r.Transient
		all.NodeLocal = cmp.Or(all.NodeLocal, r.NodeLocal)
		all.MutatesPods = all.MutatesPods || r.MutatesPods
	}
	all.Evidence = Evidence(ids)
	if len(blockers) > 0 {
		all.State, all.Blocker, all.Also = Waiting, blockers[0], blockers[1:]
	}
	return all
}

// Evidence does not depend on the order of the IDs, and stays small for thousands of pods.
func Evidence(ids []string) string {
	slices.Sort(ids)
	joined := strings.TrimPrefix(strings.Join(slices.Compact(ids), ","), ",")
	if len(joined) > 1024 {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(joined)))
	}
	return joined
}
