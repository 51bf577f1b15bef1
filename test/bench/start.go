package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/fixture"
)

// Ways of waiting.
const (
	noWaiting  = "none"
	kubectl    = "kubectl"
	initMode   = "init"
	scheduling = "scheduling"
)

// noToken ends the name of a way whose pod mounts nothing. The kubelet polls for mounts every 300 ms.
const noToken = "-no-token"

// kubeletTick is how often the kubelet looks for containers that have exited.
const kubeletTick = time.Second

// starts has each way's times in milliseconds, round by round.
type starts map[string][]float64

// trial is a pod whose start is being timed.
type trial struct {
	way  string
	pod  *corev1.Pod
	from time.Time
}

// start times the app's first instruction, from the dependency's change or from the pod's creation.
func (r *run) start(ctx context.Context) error {
	n, err := r.latchNamespace(ctx)
	if err != nil {
		return err
	}
	const batch = 10
	late, ready := starts{}, starts{}
	for left := r.scaled(40); left > 0; left -= batch {
		if err := r.interleave(
			func() error { return r.lateStarts(ctx, n, min(left, batch), late) },
			func() error { return r.readyStarts(ctx, n, min(left, batch), ready) },
		); err != nil {
			return err
		}
	}
	r.AddRatio("Turns ready: `init` against `kubectl wait`", late[initMode], late[kubectl], report.AtMost(1.15))
	r.Add("Turns ready: slowest run of `init`", slices.Max(late[initMode]), "ms", report.AtMost(3000))
	r.AddRatio("Turns ready: `scheduling` against its floor, a whole start with no annotation", late[scheduling], ready[noWaiting], report.AtMost(1.1))
	r.AddRatio("Turns ready: `scheduling` against `kubectl wait`", late[scheduling], late[kubectl], nil)
	r.AddRatio("Turns ready: `scheduling` with no token, against the same", late[scheduling+noToken], late[kubectl], nil)
	r.AddRatio("Already ready: `scheduling` against no annotation", ready[scheduling], ready[noWaiting], report.AtMost(1.1))
	r.AddRatio("Already ready: `init` against `kubectl wait`", ready[initMode], ready[kubectl], nil)
	r.addStarts("Dependency turns ready, to app start", late)
	r.addStarts("Already ready, pod creation to app start", ready)
	return nil
}

func (r *run) addStarts(group string, times starts) {
	for _, arm := range [][2]string{
		{noWaiting, "no annotation"}, {kubectl, "`kubectl wait`"}, {initMode, "readygate, `init`"}, {scheduling, "readygate, `scheduling`"},
		{scheduling + noToken, "readygate, `scheduling`, no token"},
	} {
		if samples := times[arm[0]]; samples != nil {
			r.AddSeries(group, arm[1], "ms", samples)
		}
	}
}

// waiter keeps running once it has started, so that its end does not disturb the next pod's start.
func (r *run) waiter(way string, l latch) *corev1.Pod {
	pod := r.Pod(fmt.Sprintf("%s-%08x", way, r.random.Uint32()), nil, "serve")
	switch way {
	case kubectl:
		l.withKubectl(pod)
	case initMode, scheduling:
		pod.Annotations = fixture.Requires(l.requirement(), way)
	case scheduling + noToken:
		pod.Annotations = fixture.Requires(l.requirement(), scheduling)
		pod.Spec.AutomountServiceAccountToken = new(false)
	}
	return pod
}

// lateStarts lets all its pods settle into waiting, and then opens one latch at a time, at a random point of the
// kubelet's tick. That point decides most of an init container's time, so the two kinds share each latch.
func (r *run) lateStarts(ctx context.Context, n *fixture.Namespace, rounds int, times starts) error {
	var trials []*trial
	var steps [][]func() error
	for range rounds {
		var round []func() error
		for _, ways := range [][]string{{kubectl, initMode}, {scheduling}, {scheduling + noToken}} {
			l, err := newLatch(ctx, n, fmt.Sprintf("late-%08x", r.random.Uint32()))
			if err != nil {
				return err
			}
			var held []*trial
			for _, way := range ways {
				t := &trial{way: way, pod: r.waiter(way, l)}
				if err := n.Create(ctx, t.pod); err != nil {
					return err
				}
				held = append(held, t)
			}
			trials = append(trials, held...)
			round = append(round, func() error { return r.openFor(ctx, l, held) })
		}
		steps = append(steps, round)
	}
	if _, err := r.pods.awaitCount(ctx, n.Name, len(trials), func(s sighting) bool {
		return s.initRunning() || len(s.Spec.SchedulingGates) > 0 && s.waiting()
	}); err != nil {
		return err
	}
	if err := pause(ctx, 3*time.Second); err != nil {
		return err
	}
	for _, round := range steps {
		if err := r.interleave(round...); err != nil {
			return err
		}
	}
	return r.collect(ctx, n, trials, times)
}

func (r *run) openFor(ctx context.Context, l latch, held []*trial) error {
	if err := pause(ctx, r.random.upTo(kubeletTick)); err != nil {
		return err
	}
	opened, err := l.open(ctx)
	if err != nil {
		return err
	}
	for _, t := range held {
		t.from = opened
	}
	return r.giveTime(ctx, held[0].way)
}

// giveTime lets a pod start undisturbed. Its status would say so only at the kubelet's next tick.
func (r *run) giveTime(ctx context.Context, way string) error {
	const toStart = 700 * time.Millisecond
	if way == kubectl || way == initMode {
		return pause(ctx, kubeletTick+toStart)
	}
	return pause(ctx, toStart)
}

func (r *run) readyStarts(ctx context.Context, n *fixture.Namespace, rounds int, times starts) error {
	l, err := newLatch(ctx, n, fmt.Sprintf("ready-%08x", r.random.Uint32()))
	if err == nil {
		_, err = l.open(ctx)
	}
	if err != nil {
		return err
	}
	var trials []*trial
	create := func(ways ...string) func() error {
		return func() error {
			if err := pause(ctx, r.random.upTo(kubeletTick/4)); err != nil {
				return err
			}
			for _, i := range r.random.Perm(len(ways)) {
				t := &trial{way: ways[i], pod: r.waiter(ways[i], l), from: time.Now()}
				if err := n.Create(ctx, t.pod); err != nil {
					return err
				}
				trials = append(trials, t)
			}
			return r.giveTime(ctx, ways[0])
		}
	}
	for range rounds {
		if err := r.interleave(create(noWaiting), create(scheduling), create(kubectl, initMode)); err != nil {
			return err
		}
	}
	return r.collect(ctx, n, trials, times)
}

func (r *run) collect(ctx context.Context, n *fixture.Namespace, trials []*trial, times starts) error {
	for _, t := range trials {
		if _, err := r.pods.await(ctx, t.pod, sighting.started); err != nil {
			return err
		}
		log, err := n.AwaitLog(ctx, t.pod.Name, fixture.App, "started")
		if err != nil {
			return err
		}
		started, err := fixture.StartTime(log)
		if err != nil {
			return err
		}
		if started.Before(t.from) {
			return fmt.Errorf("pod %s did not wait", t.pod.Name)
		}
		times[t.way] = append(times[t.way], milliseconds(started.Sub(t.from)))
	}
	return r.removePods(ctx, n.Name)
}
