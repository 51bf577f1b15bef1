package gates

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/sanitize"
)

// State is the outcome of a check.
type State string

const (
	// Ready means that the requirement holds.
	Ready = State(verdict.Ready)
	// Waiting means that it does not hold, or could not be checked.
	Waiting = State(verdict.Waiting)
	// Failed means that waiting will not help.
	Failed = State(verdict.Failed)
)

// Result is a check's answer. It stays the same while the cluster does.
type Result struct {
	State State
	// Reason is a CamelCase word, Message what was seen and Hint what to do.
	// They are empty when the State is Ready, but for the Message of an answer that was remembered.
	Reason, Message, Hint string
	// Cause is what a blocker comes down to, if that was found. The Message includes it.
	Cause Cause
	// Evidence identifies the objects that a Ready result rests on. It changes
	// when one is deleted and recreated.
	Evidence string
	// Notes are worth saying once to each waiter, whatever the State.
	Notes []Note
	// MutatesPods reports that a matched webhook mutates pods, whatever the State.
	MutatesPods bool
	// Transient reports an obstacle whose end no watch will announce, such as an
	// error while looking. The whole check must be polled.
	Transient bool
	// converters has, for each namespace, the label selectors of the conversion webhooks that block.
	converters map[string][]string
	// jobs names those that a selector matched.
	jobs []string
	// Children are the objects of a set. The State is theirs together, and the Message tells of the first few.
	Children []Child
	// Remember is set for once=true until its workload has a record of it. It counts only if the State is Ready.
	Remember *Memory

	hopeless   bool     // waiting will not help
	idle       string   // why an object of a set is not waited for
	existsOnly string   // the kind of an object that fits no rule
	emptyRole  bool     // an account of a set is bound to one, which rbac: by itself would not pass
	subject    string   // the requirement of an object of a set
	partNames  []string // what to call each part until it has answered
	workloads  int      // among the Children
}

// Cause is the fault beneath a blocker. Blockers with the same Object have one cause, which need be told only once.
type Cause struct {
	Object ObjectRef
	// Message says what is wrong with the Object, and Hint, if set, what to do.
	Message, Hint string
}

// ObjectRef names an object.
type ObjectRef struct{ Group, Kind, Namespace, Name string }

// Note is a remark that does not block.
type Note struct {
	Warning         bool
	Reason, Message string
}

func (r Result) withHint(format string, args ...any) Result {
	r.Hint = fmt.Sprintf(format, args...)
	return r
}

// AllOf holds when every part does. Otherwise it is the gravest blocker, with the messages of the
// next few after its own. It has no State while a part has none, and a Cause only if all blockers share it.
func AllOf(parts ...Result) Result {
	all := Result{State: Ready}
	var ids, messages []string
	for _, state := range []State{"", Failed, Waiting, Ready} {
		for _, part := range parts {
			if part.State != state {
				continue
			}
			if all.State == Ready {
				all.State, all.Reason, all.Hint, all.Cause = part.State, part.Reason, part.Hint, part.Cause
			}
			if state != Ready && part.Cause.Object != all.Cause.Object {
				all.Cause = Cause{}
			}
			if state != Ready {
				messages = append(messages, part.Message)
			} else if part.Evidence != "" {
				ids = append(ids, part.Evidence)
			}
			all.Notes = append(all.Notes, part.Notes...)
			all.emptyRole = all.emptyRole || part.emptyRole
			all.hopeless, all.idle, all.existsOnly = all.hopeless || part.hopeless, cmp.Or(all.idle, part.idle), cmp.Or(all.existsOnly, part.existsOnly)
			all.Transient, all.MutatesPods = all.Transient || part.Transient, all.MutatesPods || part.MutatesPods
			for namespace, selectors := range part.converters {
				if all.converters == nil {
					all.converters = map[string][]string{}
				}
				all.converters[namespace] = append(all.converters[namespace], selectors...)
			}
		}
	}
	if all.Message = sanitize.FirstFew(messages, "; "); all.State == Ready {
		all.Evidence = evidence(ids)
	} else {
		all.idle, all.existsOnly = "", ""
	}
	return all
}

// evidence does not depend on the order of the IDs, and stays small for thousands of pods.
func evidence(ids []string) string {
	slices.Sort(ids)
	joined := strings.Join(slices.Compact(ids), ",")
	if len(joined) > 1024 {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(joined)))
	}
	return joined
}

func ready(restsOn ...types.UID) Result {
	ids := make([]string, len(restsOn))
	for i, uid := range restsOn {
		ids[i] = string(uid)
	}
	return Result{State: Ready, Evidence: evidence(ids)}
}

func waiting(reason, format string, args ...any) Result {
	return Result{State: Waiting, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func failed(reason, format string, args ...any) Result {
	return Result{State: Failed, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// about says which part of a requirement a blocker concerns.
func about(subject string, r Result) Result {
	if r.State != Ready {
		r.Message = subject + ": " + r.Message
	}
	return r
}

func polled(r Result) Result {
	r.Transient = true
	return r
}
