package readiness

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

var printedCondition = regexp.MustCompile(`^\.status\.conditions\[\s*\?\s*\(\s*@\.type\s*==\s*\\?["']([^"'\\]+)\\?["']\s*\)\s*\]\.status$`)

func (s *subject) byDefault(context.Context) Answer {
	if s.isBuiltIn() {
		return s.byKstatus()
	}
	if s.spec["suspend"] == true {
		return Answer{State: Idle, Reason: "Idle", Idle: "is suspended", Message: s.String() + " is suspended"}
	}
	var wanted []string
	if s.CRD != nil {
		for _, c := range s.CRD.columns {
			found := printedCondition.FindStringSubmatch(c.JSONPath)
			if found != nil && slices.Contains(strings.Fields("Ready Available Programmed Accepted Healthy Installed Established Synced Reconciled Succeeded"), found[1]) {
				wanted = append(wanted, found[1])
			}
		}
	}
	for _, conditionType := range []string{"Ready", "Available"} {
		if len(wanted) == 0 && len(newest(s.status, conditionType)) > 0 {
			wanted = []string{conditionType}
		}
	}
	var blockers []Answer
	for _, conditionType := range wanted {
		blockers = append(blockers, s.conditionHolds(conditionType, "True")...)
	}
	if len(wanted) > 0 || len(s.status) == 0 && s.CRD != nil && !s.CRD.declaresStatus {
		return s.allOfOrStalled(blockers)
	}
	return Answer{State: Unknown, Reason: "NoReadinessRule", Message: "nothing says when " + s.String() + " is ready", Detail: s.summary()}
}

func (s *subject) summary() string { return quote(text(s.status["phase"])) }

func (s *subject) byKstatus() Answer {
	computed, err := status.Compute(s.Object)
	if err != nil {
		return s.blocked(reasonInProgress, "the status of %s cannot be read", s).because("", err.Error())
	}
	if computed.Status == status.CurrentStatus {
		return Answer{State: Ready}
	}
	reason := ""
	if len(computed.Conditions) > 0 {
		reason = computed.Conditions[0].Reason
	}
	answer := s.blocked(reasonInProgress, "%s is not ready", s).because(reason, computed.Message)
	if computed.Status == status.FailedStatus {
		answer.State = Failed
	}
	return answer
}
