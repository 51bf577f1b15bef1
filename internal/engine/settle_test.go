package engine

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"ready.io/readygate/pkg/gates"
)

func at(second int) time.Time { return time.Unix(int64(second), 0) }

func readyAt(started, since int) observation {
	return observation{result: gates.Result{State: gates.Ready}, started: at(started), since: at(since)}
}

func TestSettle(t *testing.T) {
	const arrived = 100
	for name, c := range map[string]struct {
		seen      []observation
		stableFor time.Duration
		stale     []int
		notBefore int
	}{
		"nothing to wait for":                          {},
		"ready after arrival":                          {seen: []observation{readyAt(101, 102)}},
		"ready only before arrival":                    {seen: []observation{readyAt(90, 91)}, stale: []int{0}, notBefore: arrived},
		"evaluation straddles arrival":                 {seen: []observation{readyAt(99, 101)}, stale: []int{0}, notBefore: 101},
		"first may have broken since":                  {seen: []observation{readyAt(101, 102), readyAt(110, 111)}, stale: []int{0}, notBefore: 111},
		"first seen again after second":                {seen: []observation{readyAt(112, 102), readyAt(110, 111)}},
		"a slow check read before the other was ready": {seen: []observation{readyAt(101, 111), readyAt(112, 106)}, stale: []int{0}, notBefore: 111},
		"the slow check is confirmed too":              {seen: []observation{readyAt(113, 111), readyAt(112, 106)}},
		"stable-for counts from arrival":               {seen: []observation{readyAt(104, 10)}, stableFor: 5 * time.Second, stale: []int{0}, notBefore: 105},
		"stable-for counts from the last break":        {seen: []observation{readyAt(120, 101), readyAt(112, 111)}, stableFor: 5 * time.Second, stale: []int{1}, notBefore: 116},
		"stable for long enough":                       {seen: []observation{readyAt(116, 101), readyAt(117, 111)}, stableFor: 5 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			stale, notBefore := settle(c.seen, at(arrived), c.stableFor)
			assert.Equal(t, c.stale, stale)
			if c.stale != nil {
				assert.Equal(t, at(c.notBefore), notBefore)
			}
		})
	}
}

func TestWhatBreaksARunOfReadyAnswers(t *testing.T) {
	ready := gates.Result{State: gates.Ready, Evidence: "uid-1"}
	first := observation{}.followedBy(ready, at(1), at(2), false)

	assert.Equal(t, at(2), first.followedBy(ready, at(3), at(4), false).since, "nothing")
	assert.Equal(t, at(4), first.followedBy(ready, at(3), at(4), true).since, "a poll that saw a change")
	recreated := gates.Result{State: gates.Ready, Evidence: "uid-2"}
	assert.Equal(t, at(4), first.followedBy(recreated, at(3), at(4), false).since, "a recreated object")
	failedToLook := first.followedBy(gates.Result{State: gates.Waiting, Transient: true}, at(3), at(4), false)
	assert.Equal(t, at(6), failedToLook.followedBy(ready, at(5), at(6), false).since, "an error")
}

func TestAPollPaysForOneRefusalAndEachHasItsTurn(t *testing.T) {
	calls := []unwatchedCall{
		{kind: discovery, outcome: outcome{passed, "resolved"}},
		{kind: request, outcome: outcome{unclear, "discovery"}},
		{kind: request, outcome: outcome{refused, "get"}},
		{kind: request, outcome: outcome{refused, "list"}},
		{kind: dial, outcome: outcome{refused, "dial"}},
	}
	for turn, refusal := range []string{"get", "list", "get"} {
		var picked []string
		for _, p := range worthRepeating(calls, false, turn) {
			picked = append(picked, p.outcome.detail)
		}
		assert.ElementsMatch(t, []string{"discovery", refusal, "dial"}, picked)
	}
	assert.Len(t, worthRepeating(calls, true, 0), len(calls))
}

func TestErrorsThatDifferOnlyInAPortAreTheSameOutcome(t *testing.T) {
	reset := failure(errors.New("read tcp 10.0.0.1:40001: reset"))
	assert.Equal(t, reset, failure(errors.New("read tcp 10.0.0.1:512: reset")))
	assert.NotEqual(t, reset, failure(errors.New("x509: certificate has expired")))
}
