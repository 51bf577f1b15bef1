package controller

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
)

// withGateArgs creates a pod as an earlier release would have injected it.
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
	assert.Equal(t, verdict.Ready, s.untilReason(podstate.ReasonInPodChecks).Verdict.State)
}
