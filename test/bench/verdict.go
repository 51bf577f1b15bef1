package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/bench/stats"
	"ready.io/readygate/test/fixture"
)

// Milliseconds from a dependency's change to the verdict, at the 99th percentile.
const (
	watchedTarget = 50
	polledTarget  = 500
)

// dependency sets up something of the given name that is not ready yet. One write, mend, makes it so.
type dependency func(ctx context.Context, n *fixture.Namespace, name string) (requirement string, mend func() error, err error)

func lateKey(ctx context.Context, n *fixture.Namespace, name string) (string, func() error, error) {
	l, err := newLatch(ctx, n, name)
	return l.requirement(), func() error { _, err := l.open(ctx); return err }, err
}

func lateBinding(ctx context.Context, n *fixture.Namespace, name string) (string, func() error, error) {
	return "rbac:" + name, func() error { return n.Create(ctx, fixture.Binding(name, "ClusterRole", "view")) }, n.Create(ctx, fixture.Account(name))
}

func latePermission(ctx context.Context, n *fixture.Namespace, name string) (string, func() error, error) {
	requirement, mend, err := lateBinding(ctx, n, name)
	return requirement + " can=get:pods", mend, err
}

func lateCRD(ctx context.Context, n *fixture.Namespace, name string) (string, func() error, error) {
	crd := fixture.CRD("Widget", "widgets", name+"."+n.Group(), "v1")
	return "crd:" + crd.Name, func() error { return n.Create(ctx, crd) }, nil
}

// verdict times the controller alone: from just before a dependency's write until a watch shows the verdict.
func (r *run) verdict(ctx context.Context) error {
	kinds := []struct {
		name   string
		setUp  dependency
		target float64
	}{
		{"`configmap:` (watched)", lateKey, watchedTarget},
		{"`rbac:` (watched)", lateBinding, watchedTarget},
		{"`crd:` (watched)", lateCRD, watchedTarget},
		{"`rbac: can=` (polled)", latePermission, polledTarget},
	}
	n, err := r.NewNamespace(ctx)
	if err != nil {
		return err
	}
	times := make([][]float64, len(kinds))
	var arms []func() error
	for i, kind := range kinds {
		arms = append(arms, func() error { return r.timeVerdict(ctx, n, kind.setUp, &times[i]) })
	}
	for range r.scaled(200) {
		if err := r.interleave(arms...); err != nil {
			return err
		}
	}
	add := func(name string, samples []float64, target float64) {
		r.Add(name+": p99", stats.P99(samples), "ms", report.AtMost(target))
		r.AddSeries("Change to verdict", name, "ms", samples)
	}
	for i, kind := range kinds {
		add(kind.name, times[i], kind.target)
	}

	var handshakes []float64
	const batch = 10
	for left := r.scaled(30); left > 0; left -= batch {
		if err := r.timeHandshakes(ctx, min(left, batch), &handshakes); err != nil {
			return err
		}
	}
	add("`webhook:` (polled)", handshakes, polledTarget)
	return nil
}

func (r *run) timeVerdict(ctx context.Context, n *fixture.Namespace, setUp dependency, times *[]float64) error {
	name := fmt.Sprintf("x%08x", r.random.Uint32())
	requirement, mend, err := setUp(ctx, n, name)
	if err != nil {
		return err
	}
	pod, err := r.hold(ctx, n, name, requirement)
	if err != nil {
		return err
	}
	if err := pause(ctx, 20*time.Millisecond+r.random.upTo(30*time.Millisecond)); err != nil {
		return err
	}
	changed := time.Now()
	if err := mend(); err != nil {
		return err
	}
	if err := r.noteVerdict(ctx, pod, changed, times); err != nil {
		return err
	}
	return r.tidy(ctx, n)
}

// hold returns once the controller has said that a new pod waits.
func (r *run) hold(ctx context.Context, n *fixture.Namespace, name, requirement string) (*corev1.Pod, error) {
	pod := r.unscheduled(name, fixture.Requires(requirement, scheduling))
	if err := n.Create(ctx, pod); err != nil {
		return nil, err
	}
	_, err := r.pods.await(ctx, pod, sighting.waiting)
	return pod, err
}

func (r *run) noteVerdict(ctx context.Context, pod *corev1.Pod, changed time.Time, times *[]float64) error {
	seen, err := r.pods.await(ctx, pod, sighting.released)
	if err != nil {
		return err
	}
	if seen.verdictAt.Before(changed) {
		return fmt.Errorf("pod %s did not wait", pod.Name)
	}
	*times = append(*times, milliseconds(seen.verdictAt.Sub(changed)))
	return nil
}

// tidy gives every round the same cluster.
func (r *run) tidy(ctx context.Context, n *fixture.Namespace) error {
	if err := r.removePods(ctx, n.Name); err != nil {
		return err
	}
	if err := r.api.RbacV1().RoleBindings(n.Name).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
		return err
	}
	return r.removeClusterWide(ctx, n, crds)
}

// timeHandshakes has webhooks begin to listen, which no object shows. The change's time is from the server's log.
func (r *run) timeHandshakes(ctx context.Context, count int, times *[]float64) error {
	type hook struct {
		n    *fixture.Namespace
		race *fixture.Race
		pod  *corev1.Pod
	}
	hooks := make([]hook, count)
	if err := inParallel(ctx, count, count, func(ctx context.Context, i int) (err error) {
		h := &hooks[i]
		if h.n, err = r.NewNamespace(ctx); err != nil {
			return err
		}
		if h.race, err = fixture.DeafWebhook(ctx, h.n); err != nil {
			return err
		}
		h.pod, err = r.hold(ctx, h.n, "held", h.race.Requirements[0])
		return err
	}); err != nil {
		return err
	}
	// Polling is at its slowest of the first minute after a second or so.
	if err := pause(ctx, 2*time.Second); err != nil {
		return err
	}
	for _, h := range hooks {
		if err := pause(ctx, r.random.upTo(300*time.Millisecond)); err != nil {
			return err
		}
		if err := h.race.Stages[0].Mend(ctx); err != nil {
			return err
		}
		if _, err := r.pods.await(ctx, h.pod, sighting.released); err != nil {
			return err
		}
		listening, err := listeningSince(ctx, h.n)
		if err != nil {
			return err
		}
		if err := r.noteVerdict(ctx, h.pod, listening, times); err != nil {
			return err
		}
	}
	return nil
}

func listeningSince(ctx context.Context, n *fixture.Namespace) (time.Time, error) {
	server, err := n.AwaitPodOf(ctx, fixture.WebhookServer)
	if err != nil {
		return time.Time{}, err
	}
	log, err := n.Env.Clientset.CoreV1().Pods(n.Name).GetLogs(server, &corev1.PodLogOptions{Timestamps: true}).DoRaw(ctx)
	if err != nil {
		return time.Time{}, err
	}
	for line := range strings.Lines(string(log)) {
		if stamp, found := strings.CutSuffix(line, " listening\n"); found {
			return time.Parse(time.RFC3339Nano, stamp)
		}
	}
	return time.Time{}, fmt.Errorf("a pod was released, but %s/%s is not listening", n.Name, server)
}
