package deadlock_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/deadlock"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/pkg/requires"
)

func workload(t *testing.T, kind, name, app string, replicas int, text string) deadlock.Node {
	n := deadlock.Node{Kind: kind, Namespace: "ns", Name: name, Labels: map[string]string{"app": app}, Replicas: replicas}
	if kind == "Job" {
		n.JobLabels = n.Labels
	}
	if text != "" {
		var err error
		n.Requires, err = requires.Parse(text)
		require.NoError(t, err)
	}
	return n
}

// cycles searches the nodes in a cluster where Service s selects app=a.
func cycles(t *testing.T, nodes []deadlock.Node) []deadlock.Cycle {
	var cluster deadlock.Manifests
	cluster.Add(deadlock.Manifest{
		GroupVersionKind: corev1.SchemeGroupVersion.WithKind("Service"), Namespace: "ns", Name: "s",
		JSON: []byte(`{"metadata": {"namespace": "ns", "name": "s"}, "spec": {"selector": {"app": "a"}, "publishNotReadyAddresses": true}}`),
	})
	return deadlock.Cycles(t.Context(), &cluster, nodes)
}

// replica is a pod of the Deployment app.
func replica(app, suffix, text string, change ...func(*corev1.Pod)) deadlock.Node {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: "ns", Name: app + "-" + suffix,
		Labels:          map[string]string{"app": app, "pod-template-hash": "7d9f"},
		Annotations:     map[string]string{names.Requires: text},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app + "-7d9f", Controller: new(true)}},
	}}
	pod.Status.Phase = corev1.PodPending
	if text != "" {
		pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: names.SchedulingGate}}
	}
	for _, c := range change {
		c(pod)
	}
	return deadlock.FromPod(pod)
}

func TestCycles(t *testing.T) {
	deployment := func(name, text string) deadlock.Node { return workload(t, "Deployment", name, name, 2, text) }
	pod := func(name, app, text string) deadlock.Node { return workload(t, "Pod", name, app, 1, text) }
	on := func(host string) func(*corev1.Pod) { return func(p *corev1.Pod) { p.Spec.NodeName = host } }
	daemon := func(p *corev1.Pod) { p.OwnerReferences[0].Kind, p.OwnerReferences[0].Name = "DaemonSet", "agent" }
	finished := func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded }
	met := func(requirement string) func(*corev1.Pod) {
		return func(p *corev1.Pod) { p.Annotations[names.Verdict] = "waiting\nok       " + requirement }
	}
	type nodes = []deadlock.Node

	for name, c := range map[string]struct {
		nodes nodes
		want  [][]int
	}{
		"chain":                    {nodes{deployment("a", "deployment:b"), deployment("b", "deployment:c"), deployment("c", "crd:x")}, nil},
		"unknown target":           {nodes{deployment("a", "deployment:b service:c pod:d job:e=f")}, nil},
		"other namespace":          {nodes{deployment("a", "deployment:other/a pod:app=a in=other")}, nil},
		"own deployment":           {nodes{deployment("a", "deployment:a")}, [][]int{{0}}},
		"own job by selector":      {nodes{workload(t, "Job", "j", "x", 1, "job:app=x")}, [][]int{{0}}},
		"own service":              {nodes{deployment("a", "service:s")}, [][]int{{0}}},
		"own first ordinal":        {nodes{workload(t, "StatefulSet", "db", "db", 3, "pod:db-0")}, [][]int{{0}}},
		"own name":                 {nodes{pod("p", "x", "pod:p")}, [][]int{{0}}},
		"a pod never counts":       {nodes{pod("p", "x", "pod:app=x")}, nil},
		"all the others":           {nodes{pod("p", "x", "pod:app=x min=all"), pod("q", "x", "")}, nil},
		"peers":                    {nodes{pod("p", "x", "pod:app=x"), pod("q", "x", "pod:app=x")}, [][]int{{0, 1}}},
		"bystander":                {nodes{deployment("c", "deployment:a"), deployment("a", "deployment:b"), deployment("b", "deployment:a")}, [][]int{{1, 2}}},
		"bystander of its own app": {nodes{pod("p", "a", "pod:app=a"), deployment("a", "deployment:a")}, [][]int{{1}}},
		"two groups":               {nodes{deployment("a", "deployment:a deployment:b"), deployment("b", "deployment:b")}, [][]int{{0}, {1}}},
		"another pod satisfies":    {nodes{deployment("a", "pod:app=b"), deployment("b", "deployment:a"), pod("spare", "b", "")}, nil},
		"but not min=2":            {nodes{deployment("a", "pod:app=b min=2"), deployment("b", "deployment:a"), pod("spare", "b", "")}, [][]int{{0, 1}}},
		"nor min=all":              {nodes{deployment("a", "pod:app=b min=all"), deployment("b", "deployment:a"), pod("spare", "b", "")}, [][]int{{0, 1}}},
		"scaled to zero":           {nodes{deployment("a", "deployment:b"), workload(t, "Deployment", "b", "b", 0, "deployment:a")}, nil},
		"every kind": {nodes{
			deployment("a", "statefulset:b"), workload(t, "StatefulSet", "b", "b", 1, "daemonset:c"), workload(t, "DaemonSet", "c", "c", 9, "job:d"),
			workload(t, "Job", "d", "d", 1, "pod:e"), pod("e", "e", "service:s"),
		}, [][]int{{0, 1, 2, 3, 4}}},

		"replicas":                 {nodes{replica("a", "1", "deployment:b"), replica("a", "2", "deployment:b"), replica("b", "1", "deployment:a")}, [][]int{{0, 1, 2}}},
		"what holds already":       {nodes{replica("a", "1", "deployment:b dns:x", met("deployment:b")), replica("b", "1", "deployment:a")}, nil},
		"old replica is enough":    {nodes{replica("a", "1", "deployment:b min=1"), replica("b", "1", "deployment:a"), replica("b", "0", "")}, nil},
		"but not for a roll-out":   {nodes{replica("a", "1", "deployment:b"), replica("b", "1", "deployment:a"), replica("b", "0", "")}, [][]int{{0, 1}}},
		"a finished pod is not":    {nodes{replica("a", "1", "pod:app=b"), replica("b", "1", "pod:app=a"), replica("b", "0", "", finished)}, [][]int{{0, 1}}},
		"daemon on the same node":  {nodes{replica("a", "1", "daemonset:agent node=same", on("x")), replica("d", "x", "pod:app=a", on("x"), daemon), replica("d", "y", "", on("y"), daemon)}, [][]int{{0, 1}}},
		"daemon on the other node": {nodes{replica("a", "1", "daemonset:agent node=same", on("y")), replica("d", "x", "pod:app=a", on("x"), daemon), replica("d", "y", "", on("y"), daemon)}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			var groups [][]int
			for _, cycle := range cycles(t, c.nodes) {
				groups = append(groups, cycle.Members)
			}
			require.Equal(t, c.want, groups)
		})
	}
}

func TestThousandsOfReplicasAreOneCycle(t *testing.T) {
	var nodes []deadlock.Node
	for i := range 2500 {
		nodes = append(nodes, replica("a", fmt.Sprint(i), "deployment:b"), replica("b", fmt.Sprint(i), "pod:app=a"))
	}
	cycles := cycles(t, nodes)
	require.Len(t, cycles, 1)
	require.Len(t, cycles[0].Members, 5000)
	require.Equal(t, "Pod ns/a-0 waits for Pod ns/b-0 (deployment:b), which waits for Pod ns/a-0 (pod:app=a)", cycles[0].String())
}

// Each pod waits for some other pod of an app. A plain simulation says who is stuck.
func TestAgreesWithASimulation(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		size := 1 + r.IntN(7)
		apps, wants := make([]int, size), make([][]int, size)
		var nodes []deadlock.Node
		for i := range size {
			text := ""
			for range r.IntN(3) {
				wants[i] = append(wants[i], r.IntN(4))
				text += fmt.Sprintf("pod:app=%d\n", wants[i][len(wants[i])-1])
			}
			apps[i] = r.IntN(4)
			nodes = append(nodes, workload(t, "Pod", fmt.Sprint(i), fmt.Sprint(apps[i]), 1, text))
		}
		started := make([]bool, size)
		for range size {
			for i := range size {
				started[i] = !slices.ContainsFunc(wants[i], func(app int) (blocked bool) {
					for j := range size {
						if j != i && apps[j] == app {
							if started[j] {
								return false
							}
							blocked = true
						}
					}
					return blocked
				})
			}
		}

		cycles := cycles(t, nodes)
		require.Equal(t, slices.Contains(started, false), len(cycles) > 0, "seed %d", seed)
		for _, cycle := range cycles {
			for i, step := range cycle.Steps {
				next := cycle.Steps[(i+1)%len(cycle.Steps)]
				require.False(t, started[step.Index], "seed %d", seed)
				require.NotEqual(t, step.Index, next.Index, "seed %d", seed)
				require.Equal(t, "pod:app="+next.Node.Labels["app"], step.Why, "seed %d", seed)
			}
		}
	}
}

func TestASetLeavesOutTheWaitersOwnWorkload(t *testing.T) {
	var cluster deadlock.Manifests
	for _, name := range []string{"a-1", "a-2", "b-1"} {
		cluster.Add(deadlock.Manifest{
			GroupVersionKind: corev1.SchemeGroupVersion.WithKind("Pod"), Namespace: "ns", Name: name,
			JSON: fmt.Appendf(nil, `{"metadata": {"namespace": "ns", "name": %q}}`, name),
		})
	}
	replicas := []deadlock.Node{replica("a", "1", "pod:*"), replica("a", "2", "pod:*")}
	assert.Empty(t, deadlock.Cycles(t.Context(), &cluster, append(replicas, replica("b", "1", ""))))
	assert.Len(t, deadlock.Cycles(t.Context(), &cluster, append(replicas, replica("b", "1", "pod:*"))), 1)
}
