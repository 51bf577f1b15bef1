package readiness

import (
	"slices"
	"strings"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
)

// signs is what a status shows, to a reader that knows nothing of the kind.
type signs struct {
	// bad signs block, whatever else the status says.
	bad []Answer
	// outdated says that the status, or a part that matters, is about an earlier spec or is still to come.
	outdated []Answer
	// wholeWorks is a good sign about the object itself, such as Ready=True.
	wholeWorks bool
	// partWorks is a good sign about a part of it, such as DatabaseReady=True. It passes only if the status leaves nothing open.
	partWorks bool
	// awaited are printed columns that are still empty, and hasUnreadPhase is a phase in words that we do not know.
	awaited        []Answer
	hasUnreadPhase bool
}

// isFull says that there are more blockers than an answer can show, so that the rest of a huge status need not be read.
func (found *signs) isFull() bool {
	return len(found.outdated) > maxAlso || len(found.bad) > maxAlso && found.bad[len(found.bad)-1].State != Idle
}

func (s *subject) readSigns() *signs {
	found := &signs{}
	s.readGeneration(found)
	s.readConditions(found)
	s.readFields(found)
	s.readCounts(found)
	// The conditions of a part may count the generations of another object.
	s.ignoringGeneration().readParts(s.status, nil, found)
	return found
}

func (s *subject) ignoringGeneration() *subject {
	copied := *s
	copied.Test.IgnoreGeneration = true
	return &copied
}

func (s *subject) bySigns() Answer {
	found := s.readSigns()
	hasStatus := !isEmpty(s.Object.Object["status"])
	switch {
	case len(found.outdated)+len(found.bad) > 0:
		return allOf(found.blockers())
	case found.wholeWorks:
		return Answer{State: Ready}
	case !hasStatus && s.CRD != nil && s.CRD.declaresStatus:
		return s.noStatus()
	case len(found.awaited) > 0:
		return allOf(found.awaited)
	case found.partWorks && !found.hasUnreadPhase, !hasStatus && s.CRD != nil && !s.CRD.isSchemaless:
		return Answer{State: Ready}
	}
	return s.unknown()
}

// blockers leaves out the bad signs of a status that is about an earlier spec: the new one may have mended them.
func (found *signs) blockers() []Answer {
	if len(found.outdated) > 0 && found.outdated[0].Reason == gates.ReasonStaleStatus {
		return found.outdated[:1]
	}
	return slices.Concat(found.bad, found.outdated)
}

// readGeneration goes by the newest generation that the status mentions, since controllers do not all keep each mention current.
func (s *subject) readGeneration(found *signs) {
	latest := s.status
	for _, condition := range entriesOf(s.status["conditions"]) {
		observed, says := number(condition["observedGeneration"])
		known, anySays := number(latest["observedGeneration"])
		if says && (!anySays || observed > known) {
			latest = condition
		}
	}
	found.outdated = append(found.outdated, s.stale(latest)...)
}

// runsToCompletion tells a task, for which Running is not yet success, from a server.
func (s *subject) runsToCompletion() bool {
	kind := wordsOf(s.Object.GetKind())
	if s.hasSchedule() || hasAny(kind, "cron", "scheduled", "scaled") {
		return false
	}
	return slices.Contains(taskWords, lastOf(kind)) || strings.HasSuffix(s.Object.GetKind(), "JobSet")
}

var taskWords = strings.Fields("job run task workflow backup restore migration build experiment trial test")

// broken is terminal for a task that has ended. Any other controller may try again.
func (s *subject) broken(answer Answer) Answer {
	hasEnded := slices.ContainsFunc(endTimes, func(name string) bool { return !isEmpty(s.status[name]) })
	if hasEnded && s.runsToCompletion() {
		answer.State, answer.Reason = Failed, reasons.ObjectFailed
	}
	return answer
}

var endTimes = strings.Fields("completionTime completionTimestamp completedAt finishedAt endTime")
