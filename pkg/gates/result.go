package gates

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/format/verdict"
)

type (
	// State is the outcome of a check.
	State = verdict.State
	// Result is a check's answer: a State and, unless that is Ready, a CamelCase Reason, a Message that says what was
	// seen and a Hint. It also has Notes, the Evidence that a pass rests on, and Transient, which asks for polling.
	Result = verdict.Result
	// Note is a remark that does not block: a Reason and a Message, which may be a Warning.
	Note = verdict.Note
)

const (
	// Ready means that the requirement holds.
	Ready = verdict.Ready
	// Waiting means that it does not hold, or could not be checked.
	Waiting = verdict.Waiting
	// Failed means that waiting will not help.
	Failed = verdict.Failed
)

func ready(restsOn ...types.UID) Result {
	ids := make([]string, len(restsOn))
	for i, uid := range restsOn {
		ids[i] = string(uid)
	}
	return Result{State: Ready, Evidence: verdict.Evidence(ids)}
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
