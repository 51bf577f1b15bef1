package bench

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/bench/stats"
	"ready.io/readygate/test/fixture"
)

// crowd is many pods in scheduling mode that wait for one CRD.
type crowd struct {
	namespace string
	size      int
	free      func() error
}

// releases sums up how one arm's crowds were released.
type releases struct {
	seconds, admissions    []float64
	serverCPU, injectorCPU float64
	stranded, refused      int
}

// release compares the injector's release of a crowd with a plain client that makes the same writes.
func (l *lab) release() {
	n := l.namespace()
	time.Sleep(window(10 * time.Second))
	l.Add("Idle: leader's memory", mebibytes(l.leaderUsage().RSS), "MiB", report.AtMost(40))
	l.Add("Idle: standby's memory", mebibytes(l.usage(l.standby, "injector").RSS), "MiB", report.AtMost(40))
	l.restAfterBursts(n)
	l.replaceLeader(0) // a peak never falls

	plain := l.newPlainClient(n)
	var ours, theirs [2]releases
	sizes, rounds := [2]int{scaled(500), scaled(5000)}, [2]int{3, 1}
	for i, size := range sizes {
		for range rounds[i] {
			l.interleave(
				func() { l.timeRelease(l.gather(n, size), n.Name, &ours[i]) },
				func() { l.timeRelease(plain.gather(size), n.Name, &theirs[i]) },
			)
		}
		group := thousands(size) + " pods"
		l.AddRatio(group+": rate against the plain client", theirs[i].seconds, ours[i].seconds, report.AtLeast(0.8))
		l.Add(group+": leader's peak memory", mebibytes(l.leaderUsage().PeakRSS), "MiB", report.AtMost(120))
		l.AddSeries(group, "readygate", "s", ours[i].seconds)
		l.AddSeries(group, "plain client", "s", theirs[i].seconds)
	}

	l.Add("Growth of the time, for ten times the pods", stats.RatioOfMedians(ours[1].seconds, ours[0].seconds), "×", nil)
	l.Add("Its floor, the plain client's growth", stats.RatioOfMedians(theirs[1].seconds, theirs[0].seconds), "×", nil)
	l.Add("Pods stranded", float64(ours[0].stranded+ours[1].stranded), "", report.AtMost(0))
	l.Add("Admissions that failed meanwhile", float64(ours[0].refused+ours[1].refused), "", report.AtMost(0))
	pods := float64(sizes[1])
	l.Add("CPU time per released pod: injector", 1000*ours[1].injectorCPU/pods, "ms", nil)
	l.Add("CPU time per released pod: API server", 1000*ours[1].serverCPU/pods, "ms", nil)
	l.Add("The same, with the plain client", 1000*theirs[1].serverCPU/pods, "ms", nil)
	l.AddSeries("Meanwhile", "admission of an annotated pod", "ms", slices.Concat(ours[0].admissions, ours[1].admissions))
}

// restAfterBursts shows how much memory the leader keeps once its crowds have gone.
func (l *lab) restAfterBursts(n *fixture.Namespace) {
	const bursts = 10
	size, rest := scaled(500), window(20*time.Second)
	memoryAfter := func(crowds int) float64 {
		for range crowds {
			l.must(l.gather(n, size).free())
			l.awaitPods(n.Name, size, sighting.released)
			l.removePods(n.Name)
		}
		time.Sleep(rest)
		return mebibytes(l.leaderUsage().RSS)
	}
	afterFirst := memoryAfter(1)
	afterLast := memoryAfter(bursts - 1)
	l.Add(fmt.Sprintf("Leader's memory %s after %d crowds of %d pods", rest, bursts, size), afterLast, "MiB", report.AtMost(40))
	// That is about one cycle of Go's garbage collector at this size.
	l.Add("Of that, added since the first crowd", afterLast-afterFirst, "MiB", report.AtMost(5))
}

// gather returns a crowd that the injector holds.
func (l *lab) gather(n *fixture.Namespace, size int) crowd {
	crd := fixture.CRD("Widget", "widgets", l.newName()+"."+n.Group(), "v1")
	l.createPods(n.Name, size, func(i int) *corev1.Pod {
		return l.unscheduled(fmt.Sprint("pod-", i), fixture.Requires("crd:"+crd.Name, scheduling))
	})
	l.awaitPods(n.Name, size, sighting.waiting)
	return crowd{n.Name, size, func() error { return n.Create(l.ctx, crd) }}
}

// timeRelease frees a crowd while annotated pods are admitted, and then removes it.
func (l *lab) timeRelease(c crowd, admitIn string, into *releases) {
	// Events about the waiting are still being written.
	time.Sleep(time.Second + time.Duration(c.size)*500*time.Microsecond)
	injectorBefore, serverBefore := l.leaderUsage().CPU, l.apiServerCPU()
	releasing, stop := context.WithCancel(l.ctx)
	defer stop()
	var admitting sync.WaitGroup
	admitting.Go(func() { l.keepAdmitting(releasing, admitIn, into) })

	began := time.Now()
	l.must(c.free())
	released := l.pods.upTo(patience, c.namespace, c.size, sighting.released)
	stop()
	admitting.Wait()

	require.NotEmpty(l.b, released, "no pod was released")
	last := slices.MaxFunc(released, func(a, b sighting) int { return a.releasedAt.Compare(b.releasedAt) })
	into.seconds = append(into.seconds, last.releasedAt.Sub(began).Seconds())
	into.stranded += c.size - len(released)
	into.serverCPU += l.apiServerCPU() - serverBefore
	into.injectorCPU += (l.leaderUsage().CPU - injectorBefore).Seconds()
	l.removePods(c.namespace)
}

func (l *lab) keepAdmitting(ctx context.Context, namespace string, into *releases) {
	pod := l.unscheduled("newcomer", fixture.Requires("configmap:x", initMode))
	for ctx.Err() == nil {
		began := time.Now()
		_, err := l.api.CoreV1().Pods(namespace).Create(context.WithoutCancel(ctx), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		into.admissions = append(into.admissions, milliseconds(time.Since(began)))
		if err != nil {
			into.refused++
		}
		time.Sleep(200 * time.Millisecond)
	}
}
