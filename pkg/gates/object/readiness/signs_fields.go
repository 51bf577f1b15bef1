package readiness

import (
	"slices"
	"strings"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
)

// isPhaseName knows the names of fields that say in a word how something stands.
func isPhaseName(name []string) bool {
	return slices.Contains([]string{"phase", "state", "status", "health", "stage"}, lastOf(name))
}

func (s *subject) readFields(found *signs) {
	if phase, isText := s.Object.Object["status"].(string); isText {
		s.readPhase(nil, phase, true, found)
	}
	if s.CRD != nil {
		for _, path := range s.CRD.printedFields {
			switch value := at(s.status, path...); {
			case isEmpty(value):
				found.awaited = append(found.awaited, s.blocked(reasons.InProgress, "%s has no %s yet", s, pathName(path)).because("", s.summary()))
			case !isCount(value) && !hasAny(wordsOf(lastOf(path)), "message", "reason", "description"):
				s.readPhase(path, text(value), true, found)
			}
		}
	}
	for _, name := range namesOf(s.status) {
		if found.isFull() {
			return
		}
		words := wordsOf(name)
		if !s.isNotAboutNow(words) {
			s.readField([]string{name}, isAboutTheWhole(words), found)
		}
		if what, isCurrent := strings.CutPrefix(name, "current"); isCurrent {
			s.readTarget(what, found)
		}
	}
	// These may be objects too, as in status.health.status.
	for _, outer := range []string{"health", "state", "status"} {
		for _, inner := range []string{"phase", "state", "status"} {
			s.readField([]string{outer, inner}, true, found)
		}
	}
}

// readTarget compares, for example, currentVersion with targetVersion.
func (s *subject) readTarget(what string, found *signs) {
	current, _ := s.status["current"+what].(string)
	for _, name := range []string{"desired" + what, "target" + what} {
		if target, _ := s.status[name].(string); current != "" && target != "" && !strings.EqualFold(current, target) {
			blocker := s.blocked(reasons.InProgress, "%s has not reached its %s", s, pathName([]string{name}))
			found.bad = append(found.bad, blocker.because("", current+", not "+target))
		}
	}
}

// isNotAboutNow knows the names of fields that tell of something else than how the object stands.
func (s *subject) isNotAboutNow(name []string) bool {
	return s.isSideline(name) || hasAny(name, "desired", "target", "spec", "events", "transitions", "timestamps", "log", "logs", "attempts")
}

// isAboutTheWhole tells phase and currentState from a part's databaseStatus.
func isAboutTheWhole(name []string) bool {
	return len(name) == 1 || len(name) == 2 && hasAny(name[:1], "current", "overall", "health", "cluster", "is")
}

func (s *subject) readField(path []string, isWhole bool, found *signs) {
	name := wordsOf(lastOf(path))
	value := at(s.status, path...)
	flag, isFlag := value.(bool)
	phase, isText := value.(string)
	switch {
	case isFlag:
		s.readFlag(path, flag, isWhole, found)
	case isEmpty(value), isCount(value):
	case isErrorName(name):
		found.bad = append(found.bad, s.blocked(reasons.Unhealthy, "%s reports an error in %s", s, pathName(path)).because("", describe(value)))
	case isText && (isPhaseName(name) || hasAny(name, "ready", "healthy", "compliant") && len(name) == 1):
		s.readPhase(path, phase, isWhole, found)
	}
}

func isErrorName(name []string) bool {
	joined := strings.Join(name, "")
	return slices.Contains([]string{"error", "errors", "errormessage", "failuremessage", "failurereason", "validationerrors"}, joined)
}

func (s *subject) readFlag(path []string, isSet, isWhole bool, found *signs) {
	name := lastOf(path)
	means := meaningOf(wordsOf(strings.TrimSuffix(name, "ToUse")))
	switch {
	case means == meansWorking && isSet:
		found.partWorks = true
		found.wholeWorks = found.wholeWorks || isWhole
	// Other flags that sound good, such as active, may well be false.
	case means == meansWorking && hasAny(wordsOf(name), "ready", "healthy", "available", "applied", "synced", "valid", "success"),
		means.isBad() && isSet, strings.HasPrefix(name, "NoMatching") && isSet:
		found.bad = append(found.bad, s.blocked(reasons.Unhealthy, "%s of %s shows that it is not ready", pathName(path), s).because("", gates.JoinNonEmpty(": ", text(isSet), s.statusMessage())))
	}
}

func (s *subject) readPhase(path []string, phase string, isWhole bool, found *signs) {
	means := meaningOfPhase(phase)
	switch lower := strings.ToLower(phase); {
	case lower == "true" && !isPhaseName(wordsOf(lastOf(path))):
		means = meansWorking
	case lower == "false" && isWhole:
		means = meansBroken
	case (lower == "running" || lower == "active") && s.runsToCompletion():
		means = meansBusy
	// Controllers leave Unknown in the parts that an object does not use.
	case lower == "unknown" && !isWhole:
		means = meansNothing
	}
	says := func(reason, what string) Answer {
		return s.blocked(reason, "%s of %s shows that it is %s", pathName(path), s, what).because("", gates.JoinNonEmpty(": ", phase, s.statusMessage()))
	}
	switch means {
	case meansWorking:
		found.partWorks = true
		found.wholeWorks = found.wholeWorks || isWhole
	case meansBusy:
		found.bad = append(found.bad, says(reasons.InProgress, "not ready yet"))
	case meansPaused:
		found.bad = append(found.bad, says(reasons.Unhealthy, "not running"))
	case meansBroken:
		blocker := says(reasons.Unhealthy, "not healthy")
		if isWhole && hasAny(wordsOf(phase), "failed", "error") {
			blocker = s.broken(blocker)
		}
		found.bad = append(found.bad, blocker)
	default:
		found.hasUnreadPhase = found.hasUnreadPhase || isWhole && !isEmpty(phase)
	}
}

func pathName(path []string) string {
	return gates.Quote(strings.Join(append([]string{"status"}, path...), "."))
}
