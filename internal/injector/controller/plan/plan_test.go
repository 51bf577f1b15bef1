package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/requires"
)

func TestRepeatsComeAfter2And5And15SecondsWhileTheGateRuns(t *testing.T) {
	written := time.Unix(1000, 0)
	g := desiring(verdict.Ready, verdict.Item{State: verdict.Ready, Requirement: "crd:a"})
	p := &podstate.Pod{Gate: &podstate.Gate{}, Condition: g.Condition, Verdict: g.Verdict}
	h := History{LastWrite: written}
	assert.Nil(t, NextUpdate(p, g, h), "the gate is not running")

	p.Gate.RunningSince = written
	var after []time.Duration
	for w := NextUpdate(p, g, h); w != nil && len(after) < 10; w = NextUpdate(p, g, h) {
		assert.Equal(t, Background, w.Lane)
		assert.NotEqual(t, p.Verdict.String(), w.Verdict.String())
		after = append(after, w.Due.Sub(written))
		h.Wrote(p, w, w.Due)
		p.Verdict = verdict.Parse(w.Verdict.String())
	}
	assert.Equal(t, []time.Duration{2 * time.Second, 5 * time.Second, 15 * time.Second}, after)
}

func TestRepeatsGoOnWhileChecksMayWaitForASecret(t *testing.T) {
	checks, _ := requires.Parse("tcp:$(ADDRESS)")
	d := desiring(verdict.Ready, verdict.LeftToGate("tcp:$(ADDRESS)"))
	h := History{LastWrite: time.Unix(1000, 0)}
	p := &podstate.Pod{Phase: "Pending", Gate: &podstate.Gate{RunningSince: h.LastWrite}, Condition: d.Condition, Verdict: d.Verdict}
	p.Gate.Args.Checks, p.Verdict.Repeat = checks, 100
	assert.Nil(t, NextUpdate(p, d, h))
	p.Gate.ReadsSources = true
	if next := NextUpdate(p, d, h); assert.NotNil(t, next) {
		assert.Equal(t, h.LastWrite.Add(30*time.Second), next.Due)
		assert.True(t, next.Repeats(p))
	}
}

func TestMessagesAreCoalescedButAReleaseIsNot(t *testing.T) {
	p, h := &podstate.Pod{Verdict: verdict.Parse("")}, History{LastWrite: time.Unix(1000, 0), messages: 50}
	message := NextUpdate(p, desiring(verdict.Waiting), h)
	assert.Equal(t, Status, message.Lane)
	assert.Equal(t, h.LastWrite.Add(maxMessageGap), message.Due)

	release := NextUpdate(p, desiring(verdict.Ready), h)
	assert.Equal(t, Urgent, release.Lane)
	assert.Zero(t, release.Due)
}

func desiring(state verdict.State, items ...verdict.Item) Desired {
	return Desired{State: podstate.State{Verdict: verdict.Verdict{State: state, Items: items}, Condition: podstate.Unmet(podstate.ReasonWaiting, "news")}}
}

func TestOnlyANewReasonIsWrittenAtFullSpeed(t *testing.T) {
	blocker := func(reason, message string) Desired {
		return desiring(verdict.Waiting, verdict.Item{State: verdict.Waiting, Requirement: "job:a", Reason: reason, Message: message})
	}
	before := blocker("JobIncomplete", "1 of 9")
	p := &podstate.Pod{Condition: before.Condition, Verdict: before.Verdict}
	assert.Equal(t, Rewording, NextUpdate(p, blocker("JobIncomplete", "2 of 9"), History{}).Lane)
	assert.Equal(t, Status, NextUpdate(p, blocker("JobFailed", "failed"), History{}).Lane)
	assert.Equal(t, Rewording, NextUpdate(p, blocker("JobFailed", "failed"), History{messages: flappingAfter}).Lane)
}

func TestAWriteThatKeepsFailingBacksOffInALaneOfItsOwn(t *testing.T) {
	now := time.Unix(1000, 0)
	var h History
	h.Failed(true, now)
	assert.Equal(t, Urgent, NextUpdate(&podstate.Pod{}, desiring(verdict.Ready), h).Lane, "a conflict is no failure")
	for range 20 {
		h.Failed(false, now)
	}
	release := NextUpdate(&podstate.Pod{}, desiring(verdict.Ready), h)
	assert.Equal(t, Retry, release.Lane)
	assert.Equal(t, now.Add(maxRetryDelay), release.Due)
}

func TestATypoInAnEditDoesNotBringInTheDefaultTimeout(t *testing.T) {
	p := &podstate.Pod{SchedulingGated: true}
	p.Annotations = map[string]string{names.Requires: "servcie:db", names.Mode: "scheduling", names.Timeout: "24h"}
	d := Decide(p, RequirementsOf(p, time.Minute), engine.Status{Complete: true, Holds: true}, p.CreationTimestamp.Add(time.Hour))
	assert.Equal(t, podstate.ReasonInvalid, d.Reason)
	assert.Equal(t, NoAction, d.Action)
}
