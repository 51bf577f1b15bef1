package query

import (
	"cmp"
	"slices"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// standing is what the facts about one object mean to the waiter, before any of it is put into words.
type standing struct {
	state    gates.State
	blockers []gates.Blocker // those that count, the gravest first
	accepted []gates.Blocker // those that on-failure=start lets pass
	idle     string          // why a set does not wait for the object
}

func (c caller) conclude(facts gates.Result) gates.Result {
	result := c.tell(&facts, c.weigh(&facts))
	if c.requirement.IsSet() && facts.State != "" {
		result = c.concludeSet(facts, result)
	}
	if facts.Public {
		return c.countsOnly(facts, result)
	}
	for _, note := range result.Notes {
		if note.Reason == gates.ReasonAmbiguous && note.Warning && result.State != gates.Ready {
			result.Hint = note.Message + " " + result.Hint
		}
	}
	return result
}

func (c caller) weigh(facts *gates.Result) standing {
	if facts.State == "" {
		return standing{}
	}
	inSet := c.requirement.IsSet()
	waivable := func(need gates.Need) bool { return (inSet || need.UnlessOwn) && c.waiter.isAmong(need, facts.Object) }
	s := standing{state: gates.Ready}
	if inSet && facts.State == gates.Ready {
		s.idle = facts.Idle
	}
	var fatal []gates.Blocker
	for _, b := range append(facts.Blockers(), facts.NodeLocal.BlockersOn(c.waiter.Node)...) {
		switch {
		case c.requirement.Kind == requires.Job && !inSet && c.waiter.isOwn(b.Object): // a selector has matched it
			fatal = append(fatal, selfDependency(b.Object).Blocker)
		case c.requirement.Kind == requires.Pod && !inSet && c.waiter.isOwn(b.Object):
			s.blockers = append(s.blockers, gates.Waits(gates.ReasonNoMatch, "the selector matches no pod but this one").WithHint("%s", b.Hint).Blocker)
		case slices.ContainsFunc(b.Needs, waivable), c.waiter.IsTarget(b.Needs) && slices.Contains(c.waiter.FromPolicies, c.requirement.String()):
			s.idle = "cannot work before this pod starts"
		case inSet && b.Idle != "":
			s.idle = b.Idle
		case b.Terminal && c.onFailure() == "start":
			s.accepted = append(s.accepted, b)
		case c.isFatal(b):
			fatal = append(fatal, b)
		default:
			s.blockers = append(s.blockers, b)
		}
	}
	switch {
	case len(fatal) > 0:
		s.state, s.idle, s.blockers = gates.Failed, "", append(fatal, s.blockers...)
	case len(s.blockers) > 0:
		s.state, s.idle = gates.Waiting, ""
	}
	return s
}

// isFatal spares a pod whose requirement is invalid, since its annotation can still be mended.
func (c caller) isFatal(b gates.Blocker) bool {
	return b.Terminal && c.onFailure() == "fail" || b.Reason == reasons.SelfDependency || b.Reason == gates.ReasonInvalid && !c.asker.IsPod()
}

func (c caller) onFailure() string {
	if c.isInstallation() {
		return cmp.Or(c.requirement.OnFailure, "fail")
	}
	return cmp.Or(c.requirement.OnFailure, "wait")
}

// isInstallation is true of the sets that are not written with *.
func (c caller) isInstallation() bool {
	return slices.Contains([]requires.Kind{requires.Manifest, requires.Helm, requires.Namespace}, c.requirement.Kind)
}

// tell puts a standing into the words that the waiter may see.
func (c caller) tell(facts *gates.Result, s standing) gates.Result {
	result := gates.Result{
		State: s.state, Evidence: facts.Evidence, Notes: c.notes(facts, s),
		MutatesPods: facts.MutatesPods, Transient: facts.Transient, Remember: facts.Remember,
	}
	if len(s.blockers) == 0 {
		if facts.State == gates.Ready {
			result.Message = facts.Message // as of an answer that was remembered
		}
		result.Idle = s.idle
		return result
	}
	messages := make([]string, len(s.blockers))
	for i, b := range slices.Backward(s.blockers[:min(len(s.blockers), sanitize.Few)]) {
		if b.Cause != nil && b.Cause.Object == gates.Pods.Ref(c.waiter.Namespace, c.waiter.Pod) {
			b.Cause = nil // it would only say that this pod waits
		}
		result.Blocker = c.asker.Tell(c.target, b)
		messages[i] = result.Message
	}
	result.Message = sanitize.FirstFew(messages, "; ")
	if s.blockers[0].Reason == reasons.JobFailed && s.state == gates.Waiting {
		result.Hint += "  To give up instead, add on-failure=fail to the requirement; to go on without the Job, add on-failure=start."
	}
	return result
}

func (c caller) notes(facts *gates.Result, s standing) (notes []gates.Note) {
	notes = slices.Clone(facts.Notes)
	for _, b := range s.accepted {
		notes = append(notes, gates.Note{Warning: true, Reason: b.Reason, Message: c.asker.Tell(c.target, b).Message + ", which on-failure=start accepts."})
	}
	return notes
}
