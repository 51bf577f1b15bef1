package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/bench/stats"
	"ready.io/readygate/test/fixture"
)

const (
	editor       = "default-editor"
	profileLabel = "profile"
)

// profiles are namespaces as Kubeflow makes one for each user: an account, and a pod that waits for its binding.
type profiles struct {
	*lab
	waiting []string // oldest first
}

// namespaces gives each of thousands a requirement of its own, from one ClusterReadyPolicy.
func (l *lab) namespaces() {
	p := &profiles{lab: l}
	p.createPolicy()
	var alone []float64
	for range scaled(100) {
		alone = append(alone, p.grantNewcomer())
	}
	l.AddSeries("One namespace", "grant to release", "ms", alone)

	for _, size := range []int{scaled(200), scaled(5000)} {
		group := thousands(size) + " namespaces"
		p.growTo(max(size, 2))
		l.awaitCalm()
		times := map[string][]float64{}
		for range max(1, min(len(alone), size/8)) {
			l.interleave(
				func() { times["the first"] = append(times["the first"], p.grant(0)) },
				func() { times["the last"] = append(times["the last"], p.grant(len(p.waiting)-1)) },
				func() { times["a newcomer"] = append(times["a newcomer"], p.grantNewcomer()) },
			)
		}
		var slowest float64
		for _, arm := range []string{"the first", "the last", "a newcomer"} {
			p99 := stats.P99(times[arm])
			slowest = max(slowest, p99)
			l.Add(fmt.Sprintf("%s: p99 of %s, against one namespace", group, arm), p99/stats.P99(alone), "×", report.AtMost(3))
			l.AddSeries(group, arm, "ms", times[arm])
		}
		l.Add(group+": slowest p99", slowest, "ms", report.Under(1000))

		p.growTo(size)
		oldPeak, began := l.leaderUsage().PeakRSS, time.Now()
		l.replaceLeader(size)
		l.Add(group+": a new leader has checked them all after", time.Since(began).Seconds(), "s", nil)
		l.awaitCalm()
		l.Add(group+": peak memory of either leader", mebibytes(max(oldPeak, l.leaderUsage().PeakRSS)), "MiB", report.AtMost(150))
	}
}

func (p *profiles) createPolicy() {
	policy := v1alpha1.ClusterReadyPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "ClusterReadyPolicy"},
		ObjectMeta: metav1.ObjectMeta{Name: "profiles"},
		Spec: v1alpha1.ClusterReadyPolicySpec{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{profileLabel: "user"}},
			ReadyPolicySpec: v1alpha1.ReadyPolicySpec{
				PodSelector: &metav1.LabelSelector{}, Requires: []string{"rbac:" + editor + " can=create:pods"}, Mode: scheduling,
			},
		},
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&policy)
	p.must(err)
	p.must(p.Client.Create(p.ctx, &unstructured.Unstructured{Object: content}))
}

// growTo returns once that many pods are held.
func (p *profiles) growTo(count int) {
	added := make([]string, count-len(p.waiting))
	for i := range added {
		added[i] = p.newName()
	}
	p.must(inParallel(p.ctx, len(added), 16, func(ctx context.Context, i int) error {
		labels := map[string]string{profileLabel: "user", names.Policies.Key: names.Policies.Value}
		core, name := p.api.CoreV1(), added[i]
		if _, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}, metav1.CreateOptions{}); err != nil {
			return err
		}
		if _, err := core.ServiceAccounts(name).Create(ctx, fixture.Account(editor), metav1.CreateOptions{}); err != nil {
			return err
		}
		pod := p.unscheduled("notebook", nil)
		pod.Spec.ServiceAccountName = editor
		_, err := core.Pods(name).Create(ctx, pod, metav1.CreateOptions{})
		return err
	}))
	for _, namespace := range added {
		p.awaitPods(namespace, 1, sighting.waiting)
	}
	p.waiting = append(p.waiting, added...)
}

// grant binds the account of the ith waiting namespace, and returns the milliseconds until its pod is released.
func (p *profiles) grant(i int) float64 {
	namespace := p.waiting[i]
	p.waiting = slices.Delete(p.waiting, i, i+1)
	time.Sleep(20*time.Millisecond + p.random.upTo(30*time.Millisecond))
	granted := time.Now()
	_, err := p.api.RbacV1().RoleBindings(namespace).Create(p.ctx, fixture.Binding(editor, "ClusterRole", "edit"), metav1.CreateOptions{})
	p.must(err)
	released := p.awaitPods(namespace, 1, sighting.released)[0].releasedAt
	require.True(p.b, released.After(granted), "the pod in %s did not wait", namespace)
	return milliseconds(released.Sub(granted))
}

func (p *profiles) grantNewcomer() float64 {
	p.growTo(len(p.waiting) + 1)
	return p.grant(len(p.waiting) - 1)
}

// replaceLeader deletes the leader, and returns once the standby leads and has made that many evaluations.
func (l *lab) replaceLeader(evaluations int) {
	pods := l.Clientset.CoreV1().Pods(fixture.ReleaseNamespace)
	l.must(pods.Delete(l.ctx, l.leader.Name, metav1.DeleteOptions{}))
	l.must(fixture.Await(l.ctx, "a new leader", l.findReplicas))
	l.must(fixture.Await(l.ctx, "its evaluations", func(ctx context.Context) error {
		page, err := pods.ProxyGet("http", l.leader.Name, "8080", "/metrics", nil).DoRaw(ctx)
		made := int(sumOf(page, "readygate_evaluations_total"))
		if err == nil && made < evaluations {
			return fmt.Errorf("it has made %d", made)
		}
		return err
	}))
}
