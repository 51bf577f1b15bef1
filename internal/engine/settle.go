package engine

import (
	"reflect"
	"slices"
	"time"

	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/pkg/gates"
)

// observation is the latest evaluation of a query.
type observation struct {
	result  gates.Result
	parts   []part.Part // those that the result leaves the rest to
	started time.Time
	// since is when the first evaluation of the present unbroken run of like ones ended. A waiter may accept a
	// result that has blockers, such as its own workload, so those have a run too.
	since time.Time
}

func (o observation) holds() bool { return o.result.State != "" && !o.result.Blocks() }

// followedBy is the observation after one more evaluation. changed says that something changed in between.
func (o observation) followedBy(result gates.Result, started, ended time.Time, changed bool) observation {
	next := observation{result: result, started: started, since: ended}
	meansTheSame := func(a, b gates.Blocker) bool {
		return a.Terminal == b.Terminal && a.Idle == b.Idle && slices.Equal(a.Needs, b.Needs)
	}
	if !changed && o.result.State == result.State && o.result.Evidence == result.Evidence && slices.EqualFunc(o.result.Blockers(), result.Blockers(), meansTheSame) {
		next.since = o.since
	}
	return next
}

func sameAnswer(a, b observation) bool {
	return reflect.DeepEqual(a.result, b.result) && a.since.Equal(b.since) && sameKeys(a.parts, b.parts)
}

func sameKeys(a, b []part.Part) bool {
	return slices.EqualFunc(a, b, func(p, q part.Part) bool { return p.Key == q.Key })
}

func sameParts(nodes []*node, parts []part.Part) bool {
	return slices.EqualFunc(nodes, parts, func(n *node, p part.Part) bool { return n.entry.part.Key == p.Key })
}

// settle takes observations that the waiter accepts. It returns those that need an evaluation begun at notBefore or later,
// before they are known to have held together. That time may lie ahead.
func settle(seen []observation, arrived time.Time, stableFor time.Duration) (stale []int, notBefore time.Time) {
	// All held together at the moment of one read, if each other was seen ready before that read began and
	// again after it ended. That read is the one that turned ready last.
	last, others, notBefore := -1, arrived, arrived
	for i, o := range seen {
		if o.since.After(notBefore) {
			last, others, notBefore = i, notBefore, o.since
		} else if o.since.After(others) {
			others = o.since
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
