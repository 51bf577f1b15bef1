package controller

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"ready.io/readygate/internal/budget"
	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/injector/controller/plan"
	"ready.io/readygate/internal/podstate"
)

// turnGap is the least time between two turns of a pod that has not changed.
const turnGap = 2 * time.Second

// overLimitPod is all that is cached of a pod that does not fit the budget. It is read and checked in turn.
type overLimitPod struct {
	metav1.ObjectMeta
	size int // as podstate.Pod has it
}

// turns is what is known of a pod that is checked in turn.
type turns struct {
	version string    // of the pod after its last turn
	due     time.Time // when it needs a turn at once, as for its time-out, or zero
	cost    int       // in checks
}

// summarise returns the form in which a pod is cached.
func (c *controller) summarise(p *podstate.Pod) metav1.Object {
	if c.reserve(p) {
		return p
	}
	return &overLimitPod{metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name, UID: p.UID, ResourceVersion: p.ResourceVersion}, p.Size}
}

// reserve reports whether there is room to follow the pod.
func (c *controller) reserve(p *podstate.Pod) bool {
	const podBytes, usualSize = 3 << 10, 16 << 10
	// Annotations are kept as text and also parsed.
	bytes := podBytes + budget.WeighStrings(p.Labels) + 2*budget.WeighStrings(p.Annotations)
	bytes += max(0, p.Size-usualSize) // which may all be in parts that are kept, such as owners
	if p.Undecided() {
		spec, _ := p.Spec()
		bytes += len(spec.Requirements) * engine.RequirementBytes
	}
	return c.Budget.Keep(cache.MetaObjectToName(p), budget.Claim{Namespace: p.Namespace, Bytes: bytes})
}

// syncInTurn serves a pod for which there was no room, or none for its sets. It is followed again once there is.
func (c *controller) syncInTurn(ctx context.Context, e *podEntry, cached metav1.Object, lane int) (requeueAt time.Time, err error) {
	e.unsubscribe()
	e.countIn([]prometheus.Gauge{c.Metrics.overLimit})
	if lane < plan.DueTurn {
		changed := e.turns.version == "" || isOlder(&metav1.ObjectMeta{ResourceVersion: e.turns.version}, cached)
		if changed || !e.turns.due.IsZero() && !e.turns.due.After(time.Now()) {
			c.enqueue(e.name, plan.DueTurn)
			return time.Time{}, nil
		}
		c.queue.AddCostly(e.name.Namespace, plan.Turn, e.name, e.turns.cost)
		return e.turns.due, nil
	}

	e.turns.due, err = c.takeTurn(ctx, e, lane)
	if err != nil {
		e.turns.due = time.Now() // once the pause after a failure is over
	}
	e.turns.cost = 1 + len(e.wanted.Requirements)
	e.unsubscribe()
	e.countIn([]prometheus.Gauge{c.Metrics.overLimit})
	if e.pod != nil {
		e.turns.version = e.pod.ResourceVersion
		e.overLimit = !c.reserve(e.pod)
	}
	if e.overLimit {
		e.pod = nil
	}
	return earliest(e.turns.due, time.Now().Add(turnGap)), err
}

// takeTurn follows the pod until it has an answer, and writes that. With stable-for, the answer can take that long.
func (c *controller) takeTurn(ctx context.Context, e *podEntry, lane int) (due time.Time, err error) {
	e.inTurn = make(chan struct{}, 1)
	defer func() { e.inTurn = nil }()
	for {
		object, pending, _ := c.pending.GetByKey(e.name.String())
		if !pending || ctx.Err() != nil {
			return time.Now(), nil
		}
		if e.pod == nil || isOlder(e.pod, object.(metav1.Object)) {
			p, err := c.getPod(ctx, e)
			if err != nil {
				return time.Time{}, err
			}
			if e.pod != nil && e.pod.UID != p.UID {
				return time.Now(), nil
			}
			c.observe(e, p)
		}
		d, status := c.desired(ctx, e)
		due, err = c.sync(ctx, e, d, lane)
		answered := d.Status != "" || !d.Deadline.IsZero()
		if err != nil || !e.pod.Undecided() || answered && !status.Stabilising {
			return due, err
		}
		select {
		case <-e.inTurn:
		case <-time.After(time.Second):
		}
	}
}

// releaseUncached frees what an aborted list reserved for pods whose deletion we never see.
func (c *controller) releaseUncached(ctx context.Context, synced cache.InformerSynced) {
	for sleep(ctx, time.Minute) {
		c.releasePods(func(name cache.ObjectName) bool {
			_, pending, _ := c.pending.GetByKey(name.String())
			return !pending && synced()
		})
	}
}

func (c *controller) releasePods(gone func(cache.ObjectName) bool) {
	for _, owner := range c.Budget.Owners() {
		if name, isPod := owner.(cache.ObjectName); isPod && gone(name) {
			c.Budget.Release(name)
		}
	}
}

func (c *controller) getPod(ctx context.Context, e *podEntry) (*podstate.Pod, error) {
	return c.withRoomFor(ctx, e, func(ctx context.Context) (*podstate.Pod, error) {
		return c.pods.Get(ctx, e.name.Namespace, e.name.Name)
	})
}

func (c *controller) patchPod(ctx context.Context, e *podEntry, patch podstate.Patch) (*podstate.Pod, error) {
	return c.withRoomFor(ctx, e, func(ctx context.Context) (*podstate.Pod, error) { return c.pods.Patch(ctx, e.pod, patch) })
}

// withRoomFor makes a request that is answered with the whole pod. It has an account apart from the namespace's
// checks, so that a release does not queue behind them.
func (c *controller) withRoomFor(ctx context.Context, e *podEntry, request func(context.Context) (*podstate.Pod, error)) (p *podstate.Pod, err error) {
	const decodedPerByte = 20
	_, stopped := c.Budget.Do(ctx, e.name.Namespace+" pods", decodedPerByte*e.size, func(ctx context.Context) { p, err = request(ctx) })
	if stopped != nil {
		return nil, stopped
	}
	return p, err
}
