package apply

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/client-go/util/workqueue"

	"ready.io/readygate/internal/apply/order"
	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/internal/wait"
	"ready.io/readygate/pkg/gates"
)

// Subject names the set of all objects in a report.
const Subject = "apply"

const (
	parallelSends = 16
	// reportPeriod is also how soon a retry that has come due is noticed.
	reportPeriod     = 100 * time.Millisecond
	longestBackoff   = 2 * time.Second
	retriesPerSecond = 20
)

// task is a step and how far it has come.
type task struct {
	*order.Step
	// result is Ready once the object is applied, Failed if it will not be, and otherwise what holds it up.
	result gates.Result
	// follows is the object that it waits for, if that is all there is to say.
	follows *order.Step
	sending bool
	// lastAnswer is why the last attempt failed, and retryAt the time for the next.
	lastAnswer gates.Result
	retryAt    time.Time
}

// run belongs to one goroutine, to which the senders hand their answers.
type run struct {
	sender     *sender
	conditions *conditions
	tasks      []*task // each after all that it follows
	byStep     map[*order.Step]*task
	notes      []string
	backoff    workqueue.TypedRateLimiter[*task]
	answers    chan answer
	sending    int
	failed     bool
}

func newRun(plan *order.Plan, sender *sender, conditions *conditions) *run {
	r := &run{sender: sender, conditions: conditions, byStep: map[*order.Step]*task{}, notes: plan.Notes, answers: make(chan answer, parallelSends)}
	r.backoff = workqueue.NewTypedMaxOfRateLimiter(
		workqueue.NewTypedItemExponentialFailureRateLimiter[*task](reportPeriod, longestBackoff),
		&workqueue.TypedBucketRateLimiter[*task]{Limiter: rate.NewLimiter(retriesPerSecond, retriesPerSecond)})
	for _, s := range plan.Steps {
		r.byStep[s] = &task{Step: s, result: notSent, lastAnswer: notSent}
		r.tasks = append(r.tasks, r.byStep[s])
	}
	return r
}

var notSent = gates.Waits(reasons.NotChecked, "not sent yet")

func (r *run) follow(ctx context.Context, progress func(wait.Report)) (wait.Report, error) {
	var shown wait.Report
	show := func() {
		if next := r.report(); !reflect.DeepEqual(next, shown) {
			shown = next
			progress(shown)
		}
	}
	ticker := time.NewTicker(reportPeriod)
	defer ticker.Stop()
	ticked := false
	for ctx.Err() == nil && r.advance(ctx, ticked) {
		ticked = false
		select {
		case a := <-r.answers:
			r.record(a)
			for len(r.answers) > 0 {
				r.record(<-r.answers)
			}
		case <-r.conditions.changed:
		case <-ticker.C:
			ticked = true
			show()
		case <-ctx.Done():
		}
	}
	for r.sending > 0 {
		r.record(<-r.answers)
	}
	show()
	switch {
	case r.failed:
		return shown, wait.ErrFailed
	case shown.Items[0].State == verdict.Ready:
		return shown, nil
	}
	return shown, ctx.Err()
}

// advance sends what can be sent, and reports whether there is anything to wait for. After a failure that is only
// what the manifest shows to be on its way: any other wait may be for the work of the object that failed.
// Unless it is to look at every task, it stops once no more can be sent.
func (r *run) advance(ctx context.Context, everyTask bool) bool {
	unfinished := false
	for _, t := range r.tasks {
		if r.sending == parallelSends && !everyTask {
			return true
		}
		if t.sending || t.result.State != gates.Waiting {
			continue
		}
		t.result, t.follows = r.obstacle(t)
		if t.result.State == gates.Ready {
			t.result = t.lastAnswer
			r.sendIfDue(ctx, t)
		}
		r.failed = r.failed || t.result.State == gates.Failed
		unfinished = unfinished || t.result.State == gates.Waiting
	}
	expected := r.conditions.sweep()
	return r.sending > 0 || unfinished && (!r.failed || expected)
}

func (r *run) sendIfDue(ctx context.Context, t *task) {
	if r.sending < parallelSends && time.Now().After(t.retryAt) {
		t.sending = true
		r.sending++
		go func() { r.answers <- r.sender.send(ctx, t.Step) }()
	}
}

// obstacle is Ready if nothing holds the task up. It asks about every condition that is due, so that all are checked side by side.
func (r *run) obstacle(t *task) (_ gates.Result, follows *order.Step) {
	if r.failed {
		if failed := r.firstIn(gates.Failed, t.Prerequisites()); failed != nil {
			return gates.Result{State: gates.Failed}, failed
		}
	}
	blocker := gates.Holds()
	for _, d := range t.After {
		if earlier := r.firstIn(gates.Waiting, d.Steps); earlier != nil {
			follows = earlier
		} else if d.Condition != nil {
			blocker = graver(blocker, r.conditions.check(d.Condition))
		}
	}
	if blocker.State == gates.Ready && follows != nil {
		return gates.Result{State: gates.Waiting}, follows
	}
	return blocker, nil
}

func (r *run) firstIn(state gates.State, steps []*order.Step) *order.Step {
	for _, s := range steps {
		if r.byStep[s].result.State == state {
			return s
		}
	}
	return nil
}

func (r *run) record(a answer) {
	t := r.byStep[a.step]
	r.sending--
	t.sending = false
	if a.cutShort && !t.retryAt.IsZero() {
		return // the last true answer says more
	}
	t.result = a.result
	if a.result.State == gates.Waiting {
		t.lastAnswer, t.retryAt = a.result, time.Now().Add(r.backoff.When(t))
	}
	r.failed = r.failed || a.result.State == gates.Failed
	for _, warning := range a.warnings {
		r.notes = append(r.notes, t.String()+": "+warning)
	}
}

// report gives each cause once. Any later object that it holds up names the first.
func (r *run) report() wait.Report {
	objects, firstWith, applied := make([]wait.Object, len(r.tasks)), map[string]string{}, 0
	for i, t := range r.tasks {
		o := wait.Object{Item: engine.Item(t.String(), t.result)}
		switch {
		case t.result.State == gates.Ready:
			applied++
		case t.follows != nil:
			o.HeldBy = t.follows.String()
			o.Reason, o.Message = reasons.NotApplied, "needs "+o.HeldBy
		case firstWith[o.Message] != "":
			o.HeldBy = firstWith[o.Message]
		default:
			firstWith[o.Message] = o.Requirement
		}
		objects[i] = o
	}
	all := verdict.Item{State: verdict.Waiting, Requirement: Subject, Message: fmt.Sprintf("%d of %s applied", applied, sanitize.Count(len(objects), "object"))}
	if applied == len(objects) {
		all.State = verdict.Ready
	}
	return wait.Report{Items: []verdict.Item{all}, Objects: map[string][]wait.Object{Subject: objects}, Notes: slices.Clone(r.notes)}
}
