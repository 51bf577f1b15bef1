package engine

import (
	"slices"
	"time"

	"ready.io/readygate/pkg/gates"
)

// observation is the latest evaluation of a query.
type observation struct {
	result  gates.Result
	started time.Time
	// readySince is when the first evaluation of the present unbroken run of ready ones ended.
	readySince time.Time
}

// followedBy is the observation after one more evaluation. broke says that a poll saw a change in between.
func (o observation) followedBy(result gates.Result, started, ended time.Time, broke bool) observation {
	next := observation{result: result, started: started}
	if result.State == gates.Ready {
		next.readySince = ended
		if o.result.State == gates.Ready && o.result.Evidence == result.Evidence && !broke {
			next.readySince = o.readySince
		}
	}
	return next
}

func sameAnswer(a, b observation) bool {
	x, y := a.result, b.result
	return x.State == y.State && x.Reason == y.Reason && x.Message == y.Message && x.Hint == y.Hint &&
		x.MutatesPods == y.MutatesPods && slices.Equal(x.Notes, y.Notes) && a.readySince.Equal(b.readySince)
}

// Status is what a subscriber may conclude now.
type Status struct {
	// Results has each requirement's, by its canonical spelling, with an empty State until it is known.
	Results map[string]gates.Result
	// Complete means that every result is known.
	Complete bool
	// Holds means that all were ready at one time, after the subscriber came, and for as long as it demanded.
	Holds bool
	// Stabilising means that all are ready, but not yet for long enough.
	Stabilising bool
}

// settlement is a status, short of its Results, and what must happen before it can improve.
type settlement struct {
	Status
	results []gates.Result // of each query
	stale   []int          // queries that need an evaluation begun at floor or later
	floor   time.Time      // may lie ahead
}

func settle(seen []observation, arrived time.Time, stableFor time.Duration) settlement {
	s := settlement{Status: Status{Complete: true}, results: make([]gates.Result, len(seen)), floor: arrived}
	allReady := true
	for i, o := range seen {
		allReady = allReady && o.result.State == gates.Ready
		if o.result.State == gates.Failed && o.started.Before(arrived) {
			// A failure ends a pod, so it needs evidence as fresh as a release does.
			s.stale = append(s.stale, i)
		} else {
			s.results[i] = o.result
		}
		s.Complete = s.Complete && s.results[i].State != ""
	}
	if !allReady {
		return s
	}

	// All held together at the moment of one read, if each other was seen ready before that read began and
	// again after it ended. That read is the one that turned ready last.
	last, others := -1, arrived
	for i, o := range seen {
		if o.readySince.After(s.floor) {
			last, others, s.floor = i, s.floor, o.readySince
		} else if o.readySince.After(others) {
			others = o.readySince
		}
	}
	s.floor = s.floor.Add(stableFor)
	for i, o := range seen {
		floor := s.floor
		if i == last && stableFor == 0 {
			floor = others
		}
		if o.started.Before(floor) {
			s.stale = append(s.stale, i)
		}
	}
	s.Holds = len(s.stale) == 0
	s.Stabilising = !s.Holds && stableFor > 0
	return s
}
