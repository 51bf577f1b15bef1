package readiness

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"ready.io/readygate/internal/format/reasons"
)

// byKstatus judges a kind of Kubernetes itself. Those that neither kstatus nor a rule knows have nothing to wait for.
func (s *subject) byKstatus() Answer {
	computed, err := status.Compute(s.Object)
	if err != nil {
		return s.blocked(reasons.InProgress, "the status of %s cannot be read", s).because("", err.Error())
	}
	if computed.Status == status.CurrentStatus {
		return Answer{State: Ready}
	}
	reason := ""
	if len(computed.Conditions) > 0 {
		reason = computed.Conditions[0].Reason
	}
	answer := s.blocked(reasons.InProgress, "%s is not ready", s).because(reason, computed.Message)
	if computed.Status == status.FailedStatus {
		answer.State = Failed
	}
	return answer
}

var leases = schema.GroupResource{Group: "coordination.k8s.io", Resource: "leases"}

// byLease is the one rule that is not in rules.yaml, since CEL has no clock.
func (s *subject) byLease() Answer {
	const reason = reasons.LeaseNotHeld
	const hint = "Check that the program which should hold it runs, and may update it."
	holder := text(s.spec["holderIdentity"])
	if holder == "" {
		return notYet(reason, "no one holds %s", s).withHint(hint)
	}
	renewed, _ := time.Parse(time.RFC3339, text(s.spec["renewTime"]))
	seconds, _ := number(s.spec["leaseDurationSeconds"])
	expires := renewed.Add(time.Duration(seconds) * time.Second)
	if !expires.After(s.Now) {
		return notYet(reason, "%s has not been renewed in time", s).because("", "it was held by "+holder).withHint(hint)
	}
	return Answer{State: Ready, ExpiresAt: expires}
}
