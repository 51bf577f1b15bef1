package cli

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/deadlock"
	"ready.io/readygate/pkg/requires"
)

// loop is a group of pods none of which can start before another of them has.
type loop struct {
	Pods          []string `json:"pods"` // as NAMESPACE/NAME
	Description   string   `json:"description"`
	EndsOnTimeout bool     `json:"endsOnTimeout"`
}

// deadlocks returns the loops that the given pods are part of, and the first error in looking for them.
// It follows requirements into other namespaces, and reads nothing if no pod waits for pods.
func (c connection) deadlocks(ctx context.Context, held []*corev1.Pod) ([]loop, error) {
	var queue []string
	follow := func(node deadlock.Node) {
		for _, r := range node.Requires {
			if !leadsToPods(r) {
				continue
			}
			for _, namespace := range []string{node.Namespace, cmp.Or(r.Namespace, node.Namespace)} {
				if !slices.Contains(queue, namespace) {
					queue = append(queue, namespace)
				}
			}
		}
	}
	shown := map[string]bool{}
	for _, pod := range held {
		shown[pod.Namespace+"/"+pod.Name] = true
		follow(deadlock.FromPod(pod, true))
	}

	var nodes []deadlock.Node
	var unread error
	for i := 0; i < len(queue); i++ {
		// A namespace read in part would hide the running pod that breaks a loop, so it is left out whole.
		found, err := c.nodesIn(ctx, queue[i])
		if err != nil {
			unread = cmp.Or(unread, err)
			continue
		}
		for _, node := range found {
			follow(node)
		}
		nodes = append(nodes, found...)
	}

	loops := []loop{}
	for _, cycle := range deadlock.Cycles(nodes) {
		found := loop{Description: cycle.String(), EndsOnTimeout: cycle.EndsOnTimeout}
		for _, member := range cycle.Members {
			if node := nodes[member]; node.Kind == "Pod" {
				found.Pods = append(found.Pods, node.Namespace+"/"+node.Name)
			}
		}
		if slices.ContainsFunc(found.Pods, func(pod string) bool { return shown[pod] }) {
			loops = append(loops, found)
		}
	}
	return loops, unread
}

func leadsToPods(r requires.Requirement) bool {
	return slices.Contains([]requires.Kind{
		requires.Pod, requires.Job, requires.Deployment, requires.StatefulSet, requires.DaemonSet, requires.Service,
	}, r.Kind)
}

func (c connection) nodesIn(ctx context.Context, namespace string) ([]deadlock.Node, error) {
	var nodes []deadlock.Node
	err := c.eachPod(ctx, namespace, metav1.ListOptions{}, func(pod *corev1.Pod) {
		nodes = append(nodes, deadlock.FromPod(pod, isHeld(pod)))
	})
	if err != nil {
		return nil, err
	}
	services, err := c.client.CoreV1().Services(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for i := range services.Items {
		nodes = append(nodes, deadlock.FromService(&services.Items[i]))
	}
	return nodes, nil
}
