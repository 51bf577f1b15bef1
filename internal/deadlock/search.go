package deadlock

import (
	"cmp"
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/budget"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// needsOf says what a requirement needs for a waiter in a namespace.
type needsOf func(r requires.Requirement, namespace string) []gates.Need

// lookUpNeeds asks once for each requirement, however many pods have it.
func lookUpNeeds(ctx context.Context, live gates.Reader) needsOf {
	known := map[string][]gates.Need{}
	cluster := withCRDs{live, sync.OnceValues(func() ([]gates.CRDName, error) { return live.CRDs(ctx, "") })}
	return func(r requires.Requirement, namespace string) []gates.Need {
		key := namespace + " " + r.String()
		if _, ok := known[key]; !ok {
			known[key] = Needs(ctx, cluster, r, namespace)
		}
		return known[key]
	}
}

// withCRDs lists them once for a whole search.
type withCRDs struct {
	gates.Reader
	list func() ([]gates.CRDName, error)
}

func (c withCRDs) CRDs(context.Context, string) ([]gates.CRDName, error) { return c.list() }

// Cycles returns one Cycle for each deadlocked group of nodes, with what their requirements need looked up in the cluster.
func Cycles(ctx context.Context, cluster gates.Reader, nodes []Node) []Cycle {
	return cycles(nodes, lookUpNeeds(ctx, cluster))
}

// Live searches the cluster's pods, starting from those that the seeds' requirements lead to, and only in
// namespaces that it may enter. It lists nothing unless a seed waits for pods. A seed that is a workload stands for
// its pods, as after a cold start. The error is the first failure to read.
func Live(ctx context.Context, cluster gates.Reader, seeds []Node, mayEnter func(namespace string) bool) (_ []Cycle, unread error) {
	needs := lookUpNeeds(ctx, cluster)
	var queue []string
	follow := func(n Node) {
		for _, r := range n.Requires {
			for _, need := range needs(r, n.Namespace) {
				for _, namespace := range []string{n.Namespace, need.Namespace} {
					if (need.Pods != 0 || need.Kind == claimKind) && mayEnter(namespace) && !slices.Contains(queue, namespace) {
						queue = append(queue, namespace)
					}
				}
			}
		}
	}
	for _, seed := range seeds {
		follow(seed)
	}
	workloads := slices.DeleteFunc(slices.Clone(seeds), func(n Node) bool { return n.Kind == "Pod" })
	nodes := slices.Clone(workloads)
	for i := 0; i < len(queue); i++ {
		// A namespace read in part would hide the running pod that breaks a loop, so it is left out whole.
		found, err := nodesIn(ctx, cluster, queue[i])
		unread = cmp.Or(unread, err)
		for _, n := range found {
			if !slices.ContainsFunc(workloads, func(w Node) bool { return w.Namespace == n.Namespace && w.Kind == n.OwnerKind && w.Name == n.OwnerName }) {
				follow(n)
				nodes = append(nodes, n)
			}
		}
	}
	return cycles(nodes, needs), unread
}

func nodesIn(ctx context.Context, cluster gates.Reader, namespace string) (nodes []Node, err error) {
	charge := func(labels map[string]string, references int) {
		const nodeBytes, referenceBytes = 512, 1024
		_ = budget.Charge(ctx, nodeBytes+budget.WeighStrings(labels)+references*referenceBytes) // a refusal ends the list
	}
	err = gates.List(ctx, cluster, gates.Pods.Ref(namespace, "").Objects(), func(pod *gates.Pod) {
		n := FromPod(&pod.Pod)
		nodes = append(nodes, n)
		charge(n.Labels, len(n.Requires)+len(n.unscheduledClaims))
	})
	if err != nil {
		return nil, err
	}
	// Without the Jobs, fewer loops are found, but no false one.
	jobLabels := map[string]map[string]string{}
	type listedJob struct {
		metav1.ObjectMeta `json:"metadata"`
		Spec              struct {
			Suspend bool `json:"suspend"`
		} `json:"spec"`
	}
	err = gates.List(ctx, cluster, gates.Jobs.Ref(namespace, "").Objects(), func(job *listedJob) {
		charge(job.Labels, 0)
		jobLabels[job.Name] = job.Labels
		if job.Spec.Suspend {
			nodes = append(nodes, Node{Kind: "Job", Namespace: namespace, Name: job.Name, Replicas: 1, JobLabels: job.Labels, Queued: true})
		}
	})
	for i, n := range nodes {
		if n.OwnerKind == "Job" {
			nodes[i].JobLabels = jobLabels[n.OwnerName]
		}
	}
	return nodes, err
}

// Involving returns the cycles that these pods are part of, wherever they lead, and the first failure to read.
func Involving(ctx context.Context, cluster gates.Reader, pods []*corev1.Pod) ([]Cycle, error) {
	var seeds []Node
	among := map[string]bool{}
	for _, pod := range pods {
		seeds, among[pod.Namespace+"/"+pod.Name] = append(seeds, FromPod(pod)), true
	}
	found, unread := Live(ctx, cluster, seeds, func(string) bool { return true })
	return slices.DeleteFunc(found, func(c Cycle) bool { return !slices.ContainsFunc(c.Pods, func(pod string) bool { return among[pod] }) }), unread
}
