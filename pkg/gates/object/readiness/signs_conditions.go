package readiness

import (
	"slices"
	"strings"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
)

// mainConditions are about the whole object. One that the CRD prints must be there.
var mainConditions = strings.Fields("ready available programmed accepted healthy installed established synced reconciled succeeded")

func isMainCondition(conditionType string) bool {
	return slices.Contains(mainConditions, strings.ToLower(conditionType))
}

func (s *subject) readConditions(found *signs) {
	s.readConditionsIn(s.status, found)
	s.readPrintedConditions(found)
	if s.status["parents"] == nil && s.status["ancestors"] == nil {
		return
	}
	blockers, hasParents := s.forEachParent(func(entry fields) []Answer {
		var own signs
		s.readConditionsIn(entry, &own)
		if !own.wholeWorks && len(own.blockers()) == 0 {
			return []Answer{s.conditionMissing("Accepted")}
		}
		return own.blockers()
	})
	found.bad = append(found.bad, blockers...)
	found.wholeWorks = found.wholeWorks || hasParents
}

func (s *subject) readPrintedConditions(found *signs) {
	if s.CRD == nil {
		return
	}
	present := map[string]bool{}
	for _, condition := range entriesOf(s.status["conditions"]) {
		present[strings.ToLower(text(condition["type"]))] = true
	}
	for _, conditionType := range s.CRD.printedConditions {
		switch {
		case present[strings.ToLower(conditionType)]:
		case isMainCondition(conditionType):
			found.outdated = append(found.outdated, s.conditionMissing(conditionType))
		case meaningOf(wordsOf(conditionType)) == meansWorking:
			found.awaited = append(found.awaited, s.conditionMissing(conditionType))
		}
	}
}

func (s *subject) readConditionsIn(holder fields, found *signs) {
	conditions := currentConditions(holder)
	// Ready comes first, since its message is the controller's own summary.
	slices.SortStableFunc(conditions, func(a, b fields) int { return conditionRank(a) - conditionRank(b) })
	saysReady := len(conditions) > 0 && text(conditions[0]["type"]) == "Ready" && isTrue(conditions[0])
	for _, condition := range conditions {
		if found.isFull() {
			return
		}
		if !saysReady || !isBesideThePoint(condition) {
			s.readCondition(condition, found)
		}
	}
}

func conditionRank(condition fields) int {
	switch conditionType := text(condition["type"]); {
	case conditionType == "Stalled" && isTrue(condition):
		return 0
	case conditionType == "Ready":
		return 1
	}
	return 2
}

// besideReady are conditions that say nothing against Ready: whether an autoscaler has any load, whether a paid edition is on,
// and a first step that stays True for good.
var besideReady = strings.Fields("Active LicenseValid ProvisioningStarted")

// isBesideThePoint knows what may look bad on an object that is Ready, such as what Knative marks as mere information.
func isBesideThePoint(condition fields) bool {
	conditionType := text(condition["type"])
	hasDoneItsWork := conditionType == "Running" && condition["reason"] == "Completed"
	hasLaunchedNoNode := conditionType == "NodeRegistrationHealthy" && condition["status"] == "Unknown"
	return slices.Contains(besideReady, conditionType) || hasDoneItsWork || hasLaunchedNoNode ||
		condition["severity"] == "Info" && !isMainCondition(conditionType)
}

func (s *subject) readCondition(condition fields, found *signs) {
	conditionType := text(condition["type"])
	words := wordsOf(conditionType)
	if s.isSideline(words) {
		return
	}
	typeMeans := meaningOf(words)
	if conditionType == "Running" && s.runsToCompletion() {
		typeMeans = meansBusy
	}
	blocker, isBad := s.conditionBlocker(condition, typeMeans)
	stale := s.stale(condition)
	switch {
	case stale != nil && (isBad || isMainCondition(conditionType)):
		found.outdated = append(found.outdated, stale...)
	case isBad:
		found.bad = append(found.bad, blocker)
	// Running may say no more than that the controller is at work.
	case stale == nil && typeMeans == meansWorking && isTrue(condition) && (conditionType != "Running" || condition["reason"] != "Running"):
		found.partWorks = true
		found.wholeWorks = found.wholeWorks || len(words) == 1 && conditionType != "Valid"
	}
}

// isSideline knows the names of what may be amiss while the object does its own work, such as a database's last backup.
func (s *subject) isSideline(name []string) bool {
	kind := wordsOf(s.Object.GetKind())
	return slices.ContainsFunc(name, func(word string) bool { return slices.Contains(sidelines, word) && !slices.Contains(kind, word) })
}

var sidelines = strings.Fields("backup backups warning warnings deprecated upgradeable previous history")

// conditionBlocker goes by what the type means and then, since some controllers say it only there, by the reason.
func (s *subject) conditionBlocker(condition fields, typeMeans meaning) (Answer, bool) {
	conditionType, reason := text(condition["type"]), text(condition["reason"])
	reasonWords := wordsOf(reason)
	reasonMeans := meaningOf(reasonWords)
	// A few controllers give a condition no status, and list it only while it applies.
	applies := isTrue(condition) || condition["status"] == nil
	says := func(code, format string) Answer {
		return s.blocked(code, format, s, gates.Quote(conditionType)).because(reason, text(condition["message"]))
	}
	switch {
	case conditionType == "Stalled" && applies:
		return s.stalled(condition), true
	case typeMeans == meansBroken && applies && conditionType == "Failed":
		return s.broken(says(reasons.Unhealthy, "%s has the condition %s")), true
	case typeMeans == meansBroken, typeMeans == meansPaused:
		return says(reasons.Unhealthy, "%s has the condition %s"), applies
	// A Deployment's Progressing stays True when it is over, with the reason NewReplicaSetAvailable, and many copy that.
	case typeMeans == meansBusy && applies:
		return says(reasons.InProgress, "%s is %s"), conditionType != "Progressing" || reasonMeans != meansWorking
	case isTurnedOff(reasonWords) && !isMainCondition(conditionType):
		return Answer{}, false
	case conditionType == "Programmed" && !applies && s.awaitsAddress:
		return s.idle("has no address from a load balancer yet"), true
	case typeMeans.isGood() && !applies:
		return s.notMet(condition, conditionType, "True"), true
	case reasonMeans == meansBroken:
		return says(reasons.Unhealthy, "%s gives a bad reason for its condition %s"), true
	// Every operator that is built on Ansible says this until its playbook ends.
	case typeMeans.isGood() && reasonMeans == meansBusy, condition["message"] == "Running reconciliation" && applies:
		return says(reasons.InProgress, "%s is still at work on its condition %s"), true
	}
	return Answer{}, false
}

// isTurnedOff knows the reasons for a feature that the object does not use.
func isTurnedOff(reason []string) bool {
	return hasAny(reason, "disabled", "skipped", "unused") ||
		hasAny(reason, "not") && hasAny(reason, "enabled", "required", "requested", "needed", "applicable", "used")
}

// awaitsAddress is true of a Gateway on a cluster with no load balancer, where it can still be reached from inside.
func awaitsAddress(status fields) bool {
	return slices.ContainsFunc(newest(status, "Programmed"), func(condition fields) bool { return condition["reason"] == "AddressNotAssigned" })
}
