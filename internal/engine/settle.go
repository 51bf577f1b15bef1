package engine

import (
	"slices"
	"time"

	"ready.io/readygate/pkg/gates"
)

// observation is the latest evaluation of a query.
type observation struct {
	result  gates.Result
	parts   []part // the queries that the result leaves the rest to
	started time.Time
	// readySince is when the first evaluation of the present unbroken run of ready ones ended.
	readySince time.Time
}

type part struct {
	key   queryKey
	query Query
}

func partOf(q Query) part { return part{keyOf(q), q} }

// followedBy is the observation after one more evaluation. changed says that something changed in between.
func (o observation) followedBy(result gates.Result, started, ended time.Time, changed bool) observation {
	next := observation{result: result, started: started}
	if result.State == gates.Ready {
		next.readySince = ended
		if o.result.State == gates.Ready && o.result.Evidence == result.Evidence && !changed {
			next.readySince = o.readySince
		}
	}
	return next
}

func sameAnswer(a, b observation) bool {
	return sameResult(a.result, b.result) && a.readySince.Equal(b.readySince) && sameKeys(a.parts, b.parts)
}

func sameKeys(a, b []part) bool {
	return slices.EqualFunc(a, b, func(p, q part) bool { return p.key == q.key })
}

func sameResult(x, y gates.Result) bool {
	return x.State == y.State && x.Reason == y.Reason && x.Message == y.Message && x.Hint == y.Hint && x.Evidence == y.Evidence &&
		x.MutatesPods == y.MutatesPods && slices.Equal(x.Notes, y.Notes) &&
		slices.EqualFunc(x.Children, y.Children, func(a, b gates.Child) bool {
			return a.Requirement == b.Requirement && a.Idle == b.Idle && sameResult(a.Result, b.Result)
		})
}

func sameParts(nodes []*node, parts []part) bool {
	return slices.EqualFunc(nodes, parts, func(n *node, p part) bool { return n.entry.key == p.key })
}

// settle takes observations that are all ready. It returns those that need an evaluation begun at notBefore or later,
// before they are known to have held together. That time may lie ahead.
func settle(seen []observation, arrived time.Time, stableFor time.Duration) (stale []int, notBefore time.Time) {
	// All held together at the moment of one read, if each other was seen ready before that read began and
	// again after it ended. That read is the one that turned ready last.
	last, others, notBefore := -1, arrived, arrived
	for i, o := range seen {
		if o.readySince.After(notBefore) {
			last, others, notBefore = i, notBefore, o.readySince
		} else if o.readySince.After(others) {
			others = o.readySince
		}
	}
	notBefore = notBefore.Add(stableFor)
	for i, o := range seen {
		own := notBefore
		if i == last && stableFor == 0 {
			own = others
		}
		if o.started.Before(own) {
			stale = append(stale, i)
		}
	}
	return stale, notBefore
}
