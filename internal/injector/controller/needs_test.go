package controller

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
)

// withGateArgs creates a pod as another release would have injected it.
func withGateArgs(t *testing.T, requirements string, args ...string) subject {
	p := injected(t, server.Namespace(t), requirements, onNode)
	p.Annotations[names.Requires], p.Spec.InitContainers[0].Args = requirements, args
	return create(t, p)
}

func TestAPodKeepsTheReadingOfAURLThatItWasAdmittedWith(t *testing.T) {
	t.Parallel()
	const joined = "http://web/healthz,configmap:a"
	s := newSubject(t, joined, onNode)
	s.until("held", blockedBy("http://web/healthz", "configmap:a"))
	s.provide("a")
	s.untilReason(podstate.ReasonInPodChecks)

	s = withGateArgs(t, joined+" configmap:b", "--check="+joined)
	s.until("held", blockedBy(joined, "configmap:b"))
	s.provide("b")
	assert.Equal(t, verdict.Ready, s.untilReason(podstate.ReasonInPodChecks).Verdict().State)
}

func TestAnUnknownGateArgumentHidesNoCheck(t *testing.T) {
	t.Parallel()
	s := withGateArgs(t, "tcp:db:5432 dns:cache configmap:a", "--later", "--check=tcp:db:5432", "--check=dns:cache later=true")
	assert.Equal(t, podstate.ReasonWaiting, s.until("held", blockedBy("tcp:db:5432", "dns:cache", "configmap:a")).Condition.Reason)

	s.annotate(names.Requires, "tcp:db:5432 dns:cache dns:other")
	s.until("named", func(p *podstate.Pod) bool { return strings.Contains(p.Condition.Message, "this version cannot read") })
	s.annotate(names.Requires, "tcp:db:5432 dns:cache")
	s.untilReason(podstate.ReasonInPodChecks)
}
