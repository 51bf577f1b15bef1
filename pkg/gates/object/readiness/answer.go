package readiness

import (
	"fmt"
	"slices"
	"time"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
)

// State is how an object stands. Only Ready is a pass.
type State string

const (
	// Ready means that the object works.
	Ready State = "ready"
	// NotYet means that it does not work, but may come to.
	NotYet State = "not yet"
	// Failed means that its controller has given up.
	Failed State = "failed"
	// Idle means that it is not meant to work now: its author stopped it, or it waits for something optional.
	Idle State = "idle"
	// Unknown means that nothing in its status could be read as good or bad.
	Unknown State = "unknown"
)

// Answer is a State with its cause. All of its text is sanitized and clipped.
type Answer struct {
	State State
	// Of the object, a Blocker's public texts have only its name, the names of its fields and conditions,
	// and True, False or Unknown.
	gates.Blocker
	// ExpiresAt is when a Ready answer lapses if the object is not written again. Usually it is zero.
	ExpiresAt time.Time
	// Also has further blockers. The State already allows for them.
	Also []Answer
}

const maxAlso = 7

func notYet(reason, format string, args ...any) Answer {
	return Answer{State: NotYet, Blocker: gates.Waits(reason, format, args...).Blocker}
}

// idle takes the words that follow the object's name, as in "is suspended".
func (s *subject) idle(why string) Answer {
	answer := s.blocked(reasons.Idle, "%s %s", s, why)
	answer.State, answer.Idle = Idle, why
	return answer
}

func (a Answer) as(state State) Answer {
	a.State = state
	return a
}

func (a Answer) withHint(format string, args ...any) Answer {
	a.Hint = fmt.Sprintf(format, args...)
	return a
}

// because adds the object's own reason and message. A reason that is not one word may be anything, so it is not public.
func (a Answer) because(reason, message string) Answer {
	if gates.IsCode(reason) {
		a.Code, reason = reason, ""
	}
	a.Detail = gates.Quote(gates.JoinNonEmpty(": ", a.Detail, reason, message))
	return a
}

// about says which part of the object a blocker concerns. The part's name is not public.
func (a Answer) about(part, name string) Answer {
	a.Message = "for " + part + ": " + a.Message
	a.Detail = gates.Quote(gates.JoinNonEmpty(": ", name, a.Detail))
	return a
}

// allOf is Ready if there are no blockers. Otherwise it is the first, and Failed if any is. It is Idle only if all are.
func allOf(blockers []Answer) Answer {
	if len(blockers) == 0 {
		return Answer{State: Ready}
	}
	isIdle := func(a Answer) bool { return a.State == Idle }
	if active := slices.DeleteFunc(slices.Clone(blockers), isIdle); len(active) > 0 {
		blockers = active
	}
	first := blockers[0]
	for _, other := range blockers[1:] {
		if other.State == Failed {
			first.State = Failed
		}
		repeats := func(a Answer) bool { return a.Message == other.Message && a.Detail == other.Detail }
		if len(first.Also) < maxAlso && !repeats(first) && !slices.ContainsFunc(first.Also, repeats) {
			first.Also = append(first.Also, other)
		}
	}
	return first
}
