package query

import (
	"fmt"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/gates"
)

// countsOnly reduces the conclusion about something public to its state, its reason and counts. It starts from an empty
// result, so that no words are handed on by default.
func (c caller) countsOnly(facts, full gates.Result) gates.Result {
	result := gates.Result{State: full.State, Evidence: full.Evidence, MutatesPods: full.MutatesPods, Transient: full.Transient, Remember: full.Remember}
	t := c.tally(facts)
	if result.State == gates.Ready && len(t.idle) > 0 {
		result.Notes = []gates.Note{{Reason: reasons.NotWaitedFor, Message: notWaitedFor(t.idle)}}
	}
	if result.State == gates.Ready || result.State == "" {
		return result
	}
	first := gates.Blocker{Public: true, Reason: full.Reason, Denied: facts.Denied}
	if facts.State == gates.Ready && len(t.blocked) > 0 {
		first.Denied = t.blocked[0].blockers[0].Denied
	}
	var alsoDenied []gates.Permission
	for _, m := range t.blocked {
		if denied := m.blockers[0].Denied; denied != nil {
			alsoDenied = append(alsoDenied, *denied)
		}
	}
	result.Blocker = c.asker.Tell(c.target, first, alsoDenied...)
	if len(t.blocked) > 0 {
		result.Message = t.notReady() + ": " + result.Message
	}
	return result
}

func (t tally) notReady() string {
	return fmt.Sprintf("%d of %s not ready", len(t.blocked), sanitize.Count(len(t.all), "object"))
}

func notWaitedFor(idle []*member) string {
	return sanitize.Count(len(idle), "object") + " not waited for, so not checked"
}
