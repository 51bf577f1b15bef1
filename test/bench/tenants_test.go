package bench

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/bench/stats"
	"ready.io/readygate/test/fixture"
)

// neighbour is the namespace that does nothing unusual.
type neighbour struct {
	*lab
	home  *fixture.Namespace
	plain *plainClient
	quiet timings
}

// timings are in milliseconds, by what was timed. Those of the plain client are for the same requests, with no decision.
type timings struct{ ours, plain map[string][]float64 }

// tenants times one namespace's pods beside each load, beside all, and beside ten of each.
func (l *lab) tenants() {
	n := &neighbour{lab: l, home: l.namespace(fixture.ConfigMap("settings"), helmRecord("shop", configMapYAML("settings", "a")))}
	n.plain = l.newPlainClient(n.home)
	n.quiet = n.measure()

	var all []tenant
	for _, load := range loads {
		all = append(all, l.newTenant(load))
		n.beside(load.name, all[len(all)-1:])
	}
	n.beside("All together", all)
	for range scaled(10) - 1 {
		for _, load := range loads {
			all = append(all, l.newTenant(load))
		}
	}
	n.beside(fmt.Sprint("All together, in ", scaled(10), " namespaces each"), all)
}

func (n *neighbour) beside(group string, tenants []tenant) {
	ctx, stop := context.WithCancel(n.ctx)
	var begun, pressing sync.WaitGroup
	defer pressing.Wait()
	defer stop()
	for _, t := range tenants {
		begun.Add(1)
		pressing.Go(func() { t.press(ctx, sync.OnceFunc(begun.Done)) })
	}
	begun.Wait()
	loaded := n.measure()
	for _, what := range []string{"admission", "release", "`helm:`"} {
		ours, floor := stats.Median(loaded.ours[what]), max(stats.Median(n.quiet.ours[what]), stats.Median(loaded.plain[what]))
		n.Add(fmt.Sprintf("%s: %s, against the quiet time or the plain client's", group, what), ours/floor, "×", report.AtMost(2))
		n.b.Logf("%s: %s takes %.0f ms; quiet %.0f, plain %.0f", group, what, ours, stats.Median(n.quiet.ours[what]), stats.Median(loaded.plain[what]))
	}
	if slices.ContainsFunc(tenants, func(t tenant) bool { return t.resident > 0 }) {
		n.Add(group+": pods not released, of 32 that wait for one more", float64(n.stranded()), "", report.AtMost(0))
	}
	peak := mebibytes(max(n.leaderUsage().PeakRSS, n.usage(n.standby, "injector").PeakRSS))
	n.Add(group+": peak memory so far", peak, "MiB", report.Under(230))
	n.b.Logf("%s: %.0f MiB after %.0f s", group, peak, time.Since(n.Started).Seconds())
}

func (n *neighbour) measure() timings {
	t := timings{map[string][]float64{}, map[string][]float64{}}
	note := func(into map[string][]float64, what string, from, to time.Time) {
		into[what] = append(into[what], milliseconds(to.Sub(from)))
	}
	create := func(into map[string][]float64, annotations map[string]string) *corev1.Pod {
		began := time.Now()
		pod, err := n.api.CoreV1().Pods(n.home.Name).Create(n.ctx, n.unscheduled(n.newName(), annotations), metav1.CreateOptions{})
		n.must(err)
		note(into, "admission", began, time.Now())
		return pod
	}
	await := func(pod *corev1.Pod, state func(sighting) bool) time.Time {
		return n.awaitPods(pod.Namespace, 1, func(s sighting) bool { return s.UID == pod.UID && state(s) })[0].releasedAt
	}
	for range 9 {
		n.interleave(func() {
			latch := n.newLatch(n.home)
			pod := create(t.ours, fixture.Requires(latch.requirement(), scheduling))
			await(pod, sighting.waiting)
			opened := n.open(latch)
			note(t.ours, "release", opened, await(pod, sighting.released))
		}, func() {
			began := time.Now()
			note(t.ours, "`helm:`", began, await(create(t.ours, fixture.Requires("helm:shop", scheduling)), sighting.released))
		}, func() {
			latch, began := n.newLatch(n.home), time.Now()
			create(t.plain, nil)
			pod, err := n.plain.holdCopy(n.ctx, n.newName())
			n.must(err)
			opened := n.open(latch)
			n.must(n.home.Get(n.ctx, latch.name, &corev1.ConfigMap{}))
			n.must(n.plain.releaseCopy(n.ctx, pod))
			note(t.plain, "release", opened, await(pod, sighting.released))
			note(t.plain, "`helm:`", began, await(pod, sighting.released))
		})
	}
	return t
}

// stranded has 32 pods wait for one that has a requirement too, and is created after them.
func (n *neighbour) stranded() int {
	const waiters = 32
	home := n.namespace()
	latch := n.newLatch(home)
	n.createPods(home.Name, waiters, func(i int) *corev1.Pod {
		return n.unscheduled(fmt.Sprint("web-", i), fixture.Requires("object:pods/db condition=ready.io/DependenciesReady "+latch.requirement(), scheduling))
	})
	n.must(home.Create(n.ctx, n.unscheduled("db", fixture.Requires(latch.requirement(), scheduling))))
	n.open(latch)
	released := n.pods.upTo(time.Minute, home.Name, waiters+1, sighting.released)
	n.removePods(home.Name)
	return waiters + 1 - len(released)
}

// numbered writes a requirement for each number from 1 to n.
func numbered(format string, n int) string {
	var list strings.Builder
	for i := range n {
		fmt.Fprintf(&list, format+"\n", i+1)
	}
	return list.String()
}
