package deadlock

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"ready.io/readygate/pkg/requires"
)

// goal is a set of nodes that requirements draw on. Waiters share it, so the
// graph grows with the pods rather than with their pairs.
type goal struct {
	vertex    int
	providers []int // in ascending order
	total     int   // replicas of all providers
	started   int   // replicas of the providers known to be able to start
}

func (g *goal) includes(node int) bool {
	_, found := slices.BinarySearch(g.providers, node)
	return found
}

// wait is one requirement of one node.
type wait struct {
	requirement requires.Requirement
	goal        *goal
	needed      int  // replicas
	othersOnly  bool // the waiter is among the providers but does not count
}

func (w wait) unmet() bool { return w.goal.started < w.needed }

var workloadKinds = map[requires.Kind]string{
	requires.Deployment: "Deployment", requires.StatefulSet: "StatefulSet", requires.DaemonSet: "DaemonSet", requires.Job: "Job",
}

type goalKey struct {
	kind                            requires.Kind
	namespace, name, selector, host string
}

type graph struct {
	nodes       []Node
	waits       [][]wait // by node
	goals       []*goal
	byKey       map[goalKey]*goal
	byNamespace map[string][]int
}

func newGraph(nodes []Node) *graph {
	g := &graph{nodes: nodes, waits: make([][]wait, len(nodes)), byKey: map[goalKey]*goal{}, byNamespace: map[string][]int{}}
	for i := range nodes {
		g.byNamespace[nodes[i].Namespace] = append(g.byNamespace[nodes[i].Namespace], i)
	}
	for i := range nodes {
		for _, r := range nodes[i].Requires {
			if w := g.newWait(i, r); w.needed > 0 {
				g.waits[i] = append(g.waits[i], w)
			}
		}
	}
	return g
}

func (g *graph) newWait(waiter int, r requires.Requirement) wait {
	node := &g.nodes[waiter]
	key := goalKey{kind: r.Kind, namespace: cmp.Or(r.Namespace, node.Namespace), name: r.Name, selector: r.Selector}
	if r.SameNode {
		key.host = node.Host
	}
	w := wait{requirement: r, goal: g.goalFor(key)}
	available := w.goal.total
	if available == 0 {
		return w
	}
	// A workload alone under its own selector is left in: each of its pods waits for another.
	if r.Kind == requires.Pod && r.Selector != "" && node.Replicas == 1 && w.goal.includes(waiter) && (node.Kind == "Pod" || available > 1) {
		w.othersOnly = true
		available--
	}
	_, workload := workloadKinds[r.Kind]
	switch {
	case workload && r.Selector == "" && g.nodes[w.goal.providers[0]].Kind != "Pod":
		// Several manifests of one workload are alternatives, as in overlays.
		w.needed = 1
	case r.All, workload && r.Min == 0 && !r.SameNode:
		w.needed = available
	default:
		w.needed = min(max(r.Min, 1), available)
	}
	return w
}

func (g *graph) goalFor(key goalKey) *goal {
	if known, ok := g.byKey[key]; ok {
		return known
	}
	created := &goal{vertex: len(g.nodes) + len(g.goals)}
	g.byKey[key], g.goals = created, append(g.goals, created)
	provides := g.matcher(key)
	if provides == nil {
		return created
	}
	for _, i := range g.byNamespace[key.namespace] {
		if n := &g.nodes[i]; n.Replicas > 0 && provides(n) {
			created.providers = append(created.providers, i)
			created.total += n.Replicas
		}
	}
	return created
}

// matcher returns the test for a goal's providers, or nil if pods play no known part in it.
func (g *graph) matcher(key goalKey) func(*Node) bool {
	kind, workload := workloadKinds[key.kind]
	switch {
	case key.selector != "":
		selector, err := labels.Parse(key.selector)
		if err != nil {
			return nil
		}
		if key.kind == requires.Job {
			return func(n *Node) bool { return n.JobLabels != nil && selector.Matches(labels.Set(n.JobLabels)) }
		}
		return func(n *Node) bool { return selector.Matches(labels.Set(n.Labels)) }
	case workload:
		return func(n *Node) bool {
			named := n.Kind == kind && n.Name == key.name || n.OwnerKind == kind && n.OwnerName == key.name
			return named && (key.host == "" || n.Host == "" || n.Host == key.host)
		}
	case key.kind == requires.Pod:
		return func(n *Node) bool { return n.Kind == "Pod" && n.Name == key.name || isOrdinalOf(n, key.name) }
	case key.kind == requires.Service:
		for _, i := range g.byNamespace[key.namespace] {
			if service := &g.nodes[i]; service.Kind == "Service" && service.Name == key.name && len(service.Selector) > 0 {
				selector := labels.SelectorFromValidatedSet(service.Selector)
				return func(n *Node) bool { return selector.Matches(labels.Set(n.Labels)) }
			}
		}
	}
	return nil
}

// isOrdinalOf reports whether pod is a name like db-0 of the StatefulSet n.
func isOrdinalOf(n *Node, pod string) bool {
	if n.Kind != "StatefulSet" {
		return false
	}
	suffix, ok := strings.CutPrefix(pod, n.Name+"-")
	ordinal, err := strconv.Atoi(suffix)
	return ok && err == nil && ordinal >= 0 && ordinal < n.Replicas
}
