package readiness

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
)

// conditionHolds reads status.conditions or, where those lack the type, the conditions for each parent.
func (s *subject) conditionHolds(conditionType, wanted string) []Answer {
	inHolder := func(holder fields) []Answer { return s.conditionIn(holder, conditionType, wanted) }
	if len(newest(s.status, conditionType)) == 0 {
		if blockers, hasParents := s.forEachParent(inHolder); hasParents {
			return blockers
		}
	}
	return inHolder(s.status)
}

// conditionIn judges the conditions that holder lists. It ignores letter case, as `kubectl wait` does.
func (s *subject) conditionIn(holder fields, conditionType, wanted string) (blockers []Answer) {
	conditions := newest(holder, conditionType)
	for _, condition := range conditions {
		if stale := s.stale(condition); stale != nil {
			blockers = append(blockers, stale...)
		} else if !strings.EqualFold(text(condition["status"]), wanted) {
			blockers = append(blockers, s.notMet(condition, conditionType, wanted))
		}
	}
	if len(conditions) > 0 {
		return blockers
	}
	if stale := s.stale(nil); stale != nil {
		return stale
	}
	return []Answer{s.conditionMissing(conditionType)}
}

func (s *subject) conditionMissing(conditionType string) Answer {
	return notYet(reasons.ConditionMissing, "%s has no condition %s", s, gates.Quote(conditionType)).
		withHint("Its controller has not reported yet, or calls the condition something else: %s", s.kubectl("describe"))
}

func (s *subject) notMet(condition fields, conditionType, wanted string) Answer {
	actual, detail := text(condition["status"]), ""
	if !slices.Contains([]string{"true", "false", "unknown"}, strings.ToLower(actual)) {
		actual, detail = "something else", actual
	}
	answer := s.blocked(reasons.ConditionNotMet, "condition %s of %s is %s, not %s", gates.Quote(conditionType), s, actual, wanted)
	answer.Detail = detail
	return answer.because(text(condition["reason"]), text(condition["message"]))
}

func isTrue(condition fields) bool { return strings.EqualFold(text(condition["status"]), "true") }

// newest returns the last word on a type of condition, which some controllers
// keep a history of. It returns several when their order cannot be told.
func newest(holder fields, conditionType string) []fields {
	return newestOf(slices.DeleteFunc(entriesOf(holder["conditions"]), func(condition fields) bool {
		return !strings.EqualFold(text(condition["type"]), conditionType)
	}))
}

// currentConditions returns the newest conditions of every type, in the order in which the types first appear.
func currentConditions(holder fields) (current []fields) {
	var types []string
	histories := map[string][]fields{}
	for _, condition := range entriesOf(holder["conditions"]) {
		conditionType := strings.ToLower(text(condition["type"]))
		if histories[conditionType] == nil && conditionType != "" {
			types = append(types, conditionType)
		}
		histories[conditionType] = append(histories[conditionType], condition)
	}
	for _, conditionType := range types {
		current = append(current, newestOf(histories[conditionType])...)
	}
	return current
}

func newestOf(history []fields) []fields {
	if len(history) < 2 || slices.ContainsFunc(history, func(condition fields) bool { return changedAt(condition).IsZero() }) {
		return history
	}
	byTime := func(a, b fields) int { return changedAt(a).Compare(changedAt(b)) }
	// Times are in whole seconds, so ties are settled by the direction in which the list runs.
	switch byTime(history[0], history[len(history)-1]) {
	case -1:
		slices.Reverse(history)
		fallthrough
	case 1:
		return []fields{slices.MaxFunc(history, byTime)}
	}
	latest := slices.MaxFunc(history, byTime)
	return slices.DeleteFunc(history, func(condition fields) bool { return byTime(condition, latest) < 0 })
}

func changedAt(condition fields) time.Time {
	at, _ := time.Parse(time.RFC3339, cmp.Or(text(condition["lastTransitionTime"]), text(condition["lastUpdateTime"])))
	return at
}
