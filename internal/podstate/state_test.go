package podstate

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/requires"
)

func TestStateWith(t *testing.T) {
	const (
		none    = "waiting"
		blocked = "waiting\nwaiting  crd:a: absent [NotFound]"
		forced  = "ready\nwaiting  crd:a: absent [NotFound]"
		met     = "ready\nok       crd:a"
		inPod   = "ready\nwaiting  tcp:db:1: later [InPodCheck]"
		open    = "ready\nwaiting  tcp:db:1: checked inside the pod, once the rest holds [InPodCheck]"
		started = "ready\nok       tcp:db:1\n# started"
		refused = "waiting  tcp:db:1: no listener [Refused]"
	)
	now, failed := time.Now(), corev1.PodFailed
	deleting := metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{}}
	requiring := metav1.ObjectMeta{Annotations: map[string]string{"ready.io/requires": "crd:a"}}
	startsAnyway := gateargs.Args{StartOnTimeout: true}
	checks, _ := requires.Parse("tcp:db:1")
	checking := gateargs.Args{Checks: checks, Timeout: time.Minute, KeepWaiting: true, RestartedTimeout: time.Hour}
	alone, endless := checking, gateargs.Args{Checks: checks, RestartedTimeout: 2 * time.Minute}
	alone.NoVerdict = true

	for name, c := range map[string]struct {
		pod                    Pod
		verdict, reason        string // as the controller would write them
		condition, wantVerdict string // the condition is a pattern for STATUS/REASON/MESSAGE
	}{
		"never gated":                {Pod{}, none, "", "^/NotGated/$", none},
		"released by hand":           {Pod{Gate: &Gate{}}, "ready", ReasonWaiting, "^True/Released/Released by hand", "ready"},
		"the gate started it anyway": {Pod{Gate: &Gate{Passed: true, TimedOut: true}}, blocked, "", "^False/TimedOut/.*started anyway.*crd:a", forced},
		"and had got no verdict":     {Pod{ObjectMeta: requiring, Gate: &Gate{Passed: true, TimedOut: true}}, none, "", "^False/TimedOut/.*crd:a, which the injector did not check in time; see kubectl logs", "ready\nwaiting  ready.io/requires: not checked in time [TimedOut]"},
		"the gate gave up":           {Pod{Phase: failed, Gate: &Gate{TimedOut: true}}, blocked, "", "^False/TimedOut/Gave up.*crd:a", blocked},
		"and named a check":          {Pod{Phase: failed, Gate: &Gate{TimedOut: true, LastWords: refused}}, inPod, "", "^False/TimedOut/Gave up.*no listener", "ready\n" + refused + " [InPodCheck]"},
		"the gate ran out of memory": {Pod{Phase: failed, Gate: &Gate{outOfMemory: true, Fault: "OOM"}}, met, "", "^False/Failed/.*could not run: OOM", met},
		"the gate refuses arguments": {Pod{Gate: &Gate{ExitCode: gateargs.ExitUsage, LastWords: "--new"}}, met, "", "^False/InvalidRequirements/.*--new", met},
		"failed by its time-out":     {Pod{Phase: failed, SchedulingGated: true}, blocked, ReasonTimedOut, "^/TimedOut/ours", blocked},
		"ended at the gate":          {Pod{Phase: failed, Gate: &Gate{}}, met, "", "^/Failed/", met},
		"ungated, and never ran":     {Pod{Phase: failed}, blocked, ReasonWaiting, "^/Failed/", blocked},

		"not judged yet":             {Pod{SchedulingGated: true}, none, "", "^/NoVerdict/", none},
		"a verdict but no condition": {Pod{Gate: &Gate{}}, blocked, "", "^/Waiting/", blocked},
		"held":                       {Pod{SchedulingGated: true}, blocked, ReasonStabilising, "^False/Stabilising/ours", blocked},
		"ungated by someone else":    {Pod{}, blocked, ReasonWaiting, "^True/Released/Someone else.*Not met: crd:a", blocked},
		"taken back too late":        {Pod{Gate: &Gate{Passed: true}}, blocked, ReasonWaiting, "^True/Ready/", met},
		"rebooted after it ran":      {Pod{Gate: &Gate{}, AppStarted: true}, blocked, ReasonWaiting, "^True/Released/", forced},

		"we started it anyway":    {Pod{Gate: &Gate{Args: startsAnyway}}, forced, ReasonTimedOut, "^False/TimedOut/ours", forced},
		"met after its time-out":  {Pod{Gate: &Gate{Args: startsAnyway}}, met, ReasonTimedOut, "^True/Ready/", met},
		"ungating is refused":     {Pod{SchedulingGated: true}, met, ReasonRefused, "^False/UpdateRefused/ours", met},
		"checking inside the pod": {Pod{Gate: &Gate{Args: checking, RunningSince: now}}, inPod, "", "^False/InPodChecks/.*tcp:db:1", inPod},
		"checking for too long":   {Pod{Gate: &Gate{Args: checking, RunningSince: now.Add(-time.Hour)}}, inPod, "", "^False/TimedOut/After 1m0s.*tcp:db:1", inPod},
		"first line edited":       {Pod{Gate: &Gate{}}, forced, ReasonTimedOut, "^True/Released/", forced},
		"passed":                  {Pod{Gate: &Gate{Args: checking, Passed: true}}, inPod, ReasonInPodChecks, "^True/Ready/", started},

		"it needs no verdict":       {Pod{Node: "n", Gate: &Gate{Args: alone, RunningSince: now}}, none, "", "^False/InPodChecks/.*tcp:db:1", open},
		"and passed without one":    {Pod{Node: "n", Gate: &Gate{Args: alone, Passed: true}}, none, "", "^True/Ready/", started},
		"but gained a requirement":  {Pod{Node: "n", Gate: &Gate{Args: alone}}, blocked, ReasonWaiting, "^False/Waiting/ours", blocked},
		"checking after a reboot":   {Pod{AppStarted: true, Gate: &Gate{Args: endless, RunningSince: now}}, started, "", "^False/InPodChecks/.*at most 2m0s for tcp:db:1", open + "\n# started"},
		"an earlier release's gate": {Pod{AppStarted: true, Gate: &Gate{Args: gateargs.Args{Checks: checks, Timeout: time.Hour, KeepWaiting: true}, RunningSince: now}}, "ready\nok       tcp:db:1", "", "^False/InPodChecks/Waiting for tcp:db:1", open},
		"and out of time":           {Pod{AppStarted: true, Gate: &Gate{Args: endless, Passed: true, TimedOut: true, LastWords: refused}}, started, "", "^False/TimedOut/.*started before.*no listener", "ready\n" + refused + " [InPodCheck]\n# started"},

		"deleted while held":        {Pod{ObjectMeta: deleting, Gate: &Gate{}}, blocked, ReasonWaiting, "^/Terminating/$", blocked},
		"deleted after it passed":   {Pod{ObjectMeta: deleting}, met, ReasonReady, "^/Ready/Every", met},
		"the gate cannot run":       {Pod{Gate: &Gate{Fault: "no image"}}, met, "", "^False/GateNotRunning/.*no image", met},
		"and the time-out has come": {Pod{Gate: &Gate{Fault: "no image"}}, blocked, ReasonTimedOut, "^False/TimedOut/ours", blocked},
	} {
		var written Condition
		if c.reason != "" {
			written = Unmet(c.reason, "ours")
		}
		s := c.pod.StateWith(verdict.Parse(c.verdict), written, now)
		assert.Regexp(t, c.condition, string(s.Status)+"/"+s.Reason+"/"+s.Message, name)
		assert.Equal(t, c.wantVerdict, s.Verdict.String(), name)
		assert.Equal(t, s.Reason == ReasonInPodChecks && !s.Verdict.Started, s.Deadline.After(now), "%s: only running checks have a deadline", name)
	}
}
