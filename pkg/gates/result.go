package gates

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// State is the outcome of a check.
type State string

const (
	// Ready means that the requirement holds.
	Ready State = "ready"
	// Waiting means that it does not hold, or could not be checked.
	Waiting State = "waiting"
	// Failed means that waiting will not help.
	Failed State = "failed"
)

// Result is a check's answer. It stays the same while the cluster does.
type Result struct {
	State State
	// Reason is a CamelCase word, Message what was seen and Hint what to do.
	// They are empty when the State is Ready.
	Reason, Message, Hint string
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
	// Converters are the pods of the conversion webhooks that block. See [Waiter.Serving].
	Converters []Need
}

// Note is a remark that does not block.
type Note struct {
	Warning         bool
	Reason, Message string
}

func ready(restsOn ...types.UID) Result {
	ids := make([]string, len(restsOn))
	for i, uid := range restsOn {
		ids[i] = string(uid)
	}
	return Result{State: Ready, Evidence: evidence(ids)}
}

// evidence does not depend on order, and stays small for thousands of pods.
func evidence(ids []string) string {
	slices.Sort(ids)
	joined := strings.Join(slices.Compact(ids), ",")
	if len(joined) > 1024 {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(joined)))
	}
	return joined
}

func waiting(reason, format string, args ...any) Result {
	return Result{State: Waiting, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func failed(reason, format string, args ...any) Result {
	return Result{State: Failed, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (r Result) hint(format string, args ...any) Result {
	r.Hint = fmt.Sprintf(format, args...)
	return r
}

// about says which part of a requirement a blocker concerns.
func (r Result) about(subject string) Result {
	if r.State != Ready {
		r.Message = subject + ": " + r.Message
	}
	return r
}

func (r Result) polled() Result {
	r.Transient = true
	return r
}

// allOf holds when every part does. Otherwise it is the gravest blocker, with
// the messages of the next few after its own.
func allOf(parts ...Result) Result {
	var (
		grave, mild []Result
		ids         []string
		notes       []Note
		converters  []Need
		transient   bool
	)
	for _, part := range parts {
		notes, converters = append(notes, part.Notes...), append(converters, part.Converters...)
		transient = transient || part.Transient
		switch part.State {
		case Ready:
			if part.Evidence != "" {
				ids = append(ids, part.Evidence)
			}
		case Failed:
			grave = append(grave, part)
		case Waiting:
			mild = append(mild, part)
		}
	}
	blockers := slices.Concat(grave, mild)
	if len(blockers) == 0 {
		return Result{State: Ready, Evidence: evidence(ids), Notes: notes}
	}
	messages := make([]string, len(blockers))
	for i, blocker := range blockers {
		messages[i] = blocker.Message
	}
	result := blockers[0]
	result.Message, result.Notes, result.Transient, result.Converters = firstFew(messages, "; "), notes, transient, converters
	return result
}

func firstFew(items []string, separator string) string {
	const few = 3
	if len(items) <= few {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:few], separator), separator, len(items)-few)
}
