package bench

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"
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
func (l *lab) start() {
	n := l.latchNamespace()
	const batch = 10
	late, ready := starts{}, starts{}
	for left := scaled(40); left > 0; left -= batch {
		l.interleave(
			func() { l.lateStarts(n, min(left, batch), late) },
			func() { l.readyStarts(n, min(left, batch), ready) },
		)
	}
	l.AddRatio("Turns ready: `init` against `kubectl wait`", late[initMode], late[kubectl], report.AtMost(1.15))
	l.Add("Turns ready: slowest run of `init`", slices.Max(late[initMode]), "ms", report.AtMost(3000))
	l.AddRatio("Turns ready: `scheduling` against its floor, a whole start with no annotation", late[scheduling], ready[noWaiting], report.AtMost(1.1))
	l.AddRatio("Turns ready: `scheduling` against `kubectl wait`", late[scheduling], late[kubectl], nil)
	l.AddRatio("Turns ready: `scheduling` with no token, against the same", late[scheduling+noToken], late[kubectl], nil)
	l.AddRatio("Already ready: `scheduling` against no annotation", ready[scheduling], ready[noWaiting], report.AtMost(1.1))
	l.AddRatio("Already ready: `init` against `kubectl wait`", ready[initMode], ready[kubectl], nil)
	l.addStarts("Dependency turns ready, to app start", late)
	l.addStarts("Already ready, pod creation to app start", ready)
}

func (l *lab) addStarts(group string, times starts) {
	for _, arm := range [][2]string{
		{noWaiting, "no annotation"}, {kubectl, "`kubectl wait`"}, {initMode, "readygate, `init`"}, {scheduling, "readygate, `scheduling`"},
		{scheduling + noToken, "readygate, `scheduling`, no token"},
	} {
		if samples := times[arm[0]]; samples != nil {
			l.AddSeries(group, arm[1], "ms", samples)
		}
	}
}

// newTrial creates a pod that keeps running once it has started, so that its end does not disturb the next pod's start.
func (l *lab) newTrial(n *fixture.Namespace, way string, awaited latch) *trial {
	pod := l.Pod(way+"-"+l.newName(), nil, "serve")
	switch way {
	case kubectl:
		awaited.withKubectl(pod)
	case initMode, scheduling:
		pod.Annotations = fixture.Requires(awaited.requirement(), way)
	case scheduling + noToken:
		pod.Annotations = fixture.Requires(awaited.requirement(), scheduling)
		pod.Spec.AutomountServiceAccountToken = new(false)
	}
	t := &trial{way: way, pod: pod, from: time.Now()}
	l.must(n.Create(l.ctx, pod))
	return t
}

// lateStarts lets all its pods settle into waiting, and then opens one latch at a time, at a random point of the
// kubelet's tick. That point decides most of an init container's time, so the two kinds share each latch.
func (l *lab) lateStarts(n *fixture.Namespace, rounds int, times starts) {
	var trials []*trial
	openings := make([][]func(), rounds)
	for round := range rounds {
		for _, ways := range [][]string{{kubectl, initMode}, {scheduling}, {scheduling + noToken}} {
			awaited := l.newLatch(n)
			var held []*trial
			for _, way := range ways {
				held = append(held, l.newTrial(n, way, awaited))
			}
			trials = append(trials, held...)
			openings[round] = append(openings[round], func() { l.openFor(awaited, held) })
		}
	}
	l.awaitPods(n.Name, len(trials), func(s sighting) bool { return s.initRunning() || len(s.Spec.SchedulingGates) > 0 && s.waiting() })
	time.Sleep(3 * time.Second)
	for _, round := range openings {
		l.interleave(round...)
	}
	l.collect(n, trials, times)
}

func (l *lab) openFor(awaited latch, held []*trial) {
	time.Sleep(l.random.upTo(kubeletTick))
	opened := l.open(awaited)
	for _, t := range held {
		t.from = opened
	}
	giveTime(held[0].way)
}

// giveTime lets a pod start undisturbed. Its status would say so only at the kubelet's next tick.
func giveTime(way string) {
	if way == kubectl || way == initMode {
		time.Sleep(kubeletTick)
	}
	time.Sleep(700 * time.Millisecond)
}

func (l *lab) readyStarts(n *fixture.Namespace, rounds int, times starts) {
	awaited := l.newLatch(n)
	l.open(awaited)
	var trials []*trial
	create := func(ways ...string) func() {
		return func() {
			time.Sleep(l.random.upTo(kubeletTick / 4))
			for _, i := range l.random.Perm(len(ways)) {
				trials = append(trials, l.newTrial(n, ways[i], awaited))
			}
			giveTime(ways[0])
		}
	}
	for range rounds {
		l.interleave(create(noWaiting), create(scheduling), create(kubectl, initMode))
	}
	l.collect(n, trials, times)
}

func (l *lab) collect(n *fixture.Namespace, trials []*trial, times starts) {
	l.awaitPods(n.Name, len(trials), sighting.started)
	for _, t := range trials {
		log, err := n.AwaitLog(l.ctx, t.pod.Name, fixture.App, "started")
		l.must(err)
		started, err := fixture.StartTime(log)
		l.must(err)
		require.True(l.b, started.After(t.from), "pod %s did not wait", t.pod.Name)
		times[t.way] = append(times[t.way], milliseconds(started.Sub(t.from)))
	}
	l.removePods(n.Name)
}
