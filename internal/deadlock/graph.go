package deadlock

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

const claimKind = "PersistentVolumeClaim"

// pool is a set of nodes that waits draw on. Waiters share it, so the
// graph grows with the pods rather than with their pairs.
type pool struct {
	vertex    int
	providers []int // in ascending order
	total     int   // replicas of all providers
	started   int   // replicas of the providers known to be able to start
}

func (g *pool) includes(node int) bool {
	_, found := slices.BinarySearch(g.providers, node)
	return found
}

// wait is one thing that keeps one node from starting.
type wait struct {
	why        string // a requirement, or the order that something else imposes
	pool       *pool
	needed     int    // replicas
	othersOnly bool   // the waiter is among the providers but does not count
	onlyIf     string // set unless the wait is certain
}

func (w wait) unmet() bool { return w.pool.started < w.needed }

// poolKey has one of its parts set.
type poolKey struct {
	need  gates.Need // without its count
	host  string     // with need
	pod   *Node
	after Stage
	queue string
}

type graph struct {
	nodes       []Node
	waits       [][]wait // by node
	pools       []*pool
	byKey       map[poolKey]*pool
	byNamespace map[string][]int
	staged      []int // the nodes with pods that an installer creates
}

func newGraph(nodes []Node, needs needsOf, uncertain bool) *graph {
	g := &graph{nodes: nodes, waits: make([][]wait, len(nodes)), byKey: map[poolKey]*pool{}, byNamespace: map[string][]int{}}
	for i := range nodes {
		g.byNamespace[nodes[i].Namespace] = append(g.byNamespace[nodes[i].Namespace], i)
		if nodes[i].Stage != nil && !nodes[i].Object {
			g.staged = append(g.staged, i)
		}
	}
	for i := range nodes {
		waits := g.imposedWaits(i)
		for _, r := range nodes[i].Requires {
			for _, need := range needs(r, nodes[i].Namespace) {
				w := g.waitFor(i, r, need)
				w.why = r.Redacted()
				waits = append(waits, w)
			}
		}
		g.waits[i] = slices.DeleteFunc(waits, func(w wait) bool { return w.needed == 0 || w.onlyIf != "" && !uncertain })
	}
	return g
}

// imposedWaits come from an installer's order or from a queue, and not from the node's requirements.
func (g *graph) imposedWaits(waiter int) (waits []wait) {
	node := &g.nodes[waiter]
	for _, awaited := range []awaited{always, ifAsked} {
		if node.Stage == nil {
			break
		}
		key := poolKey{after: *node.Stage}
		key.after.awaited = awaited
		w := wait{why: installedAfter, pool: g.poolFor(key, g.staged, func(n *Node) bool {
			return n.Stage.holdsUp(node.Stage) == awaited
		})}
		w.needed = w.pool.total
		if awaited == ifAsked {
			w.onlyIf = "they are one release, and the installer waits for that (Argo CD, Flux, or Helm with --wait, --atomic or --rollback-on-failure)"
		}
		waits = append(waits, w)
	}
	if queue := node.queue(); node.Queued && queue != "" {
		holders := g.poolFor(poolKey{queue: node.Namespace + "/" + queue}, g.byNamespace[node.Namespace], func(n *Node) bool { return !n.Queued && n.queue() == queue })
		waits = append(waits, wait{why: "it is behind that in queue " + queue, pool: holders, needed: min(holders.total, 1),
			onlyIf: "the queue's quota does not cover both, for a pod keeps its quota while it waits"})
	}
	return waits
}

func (g *graph) waitFor(waiter int, r requires.Requirement, need gates.Need) wait {
	node := &g.nodes[waiter]
	itself := func(onlyIf string) wait {
		return wait{pool: g.poolFor(poolKey{pod: node}, []int{waiter}, func(*Node) bool { return true }), needed: min(node.Replicas, 1), onlyIf: onlyIf}
	}
	switch own := need.Name == "" && need.Selector == ""; {
	case own && node.listensEarly:
		return wait{}
	case own && node.alone:
		return itself("no native sidecar is injected to listen there")
	case own:
		return itself("")
	case need.Kind == claimKind && !r.Test.Exists && need.Namespace == node.Namespace && slices.Contains(node.unscheduledClaims, need.Name):
		return itself("the claim is bound only for a pod that is being scheduled (WaitForFirstConsumer)")
	}

	key := poolKey{need: gates.Need{Kind: need.Kind, Namespace: need.Namespace, Name: need.Name, Selector: need.Selector}}
	if need.Pods != 0 {
		key.need.Pods = gates.AllPods
	}
	if need.SameNode {
		key.host = node.Host
	}
	w := wait{pool: g.poolFor(key, g.byNamespace[need.Namespace], meets(key.need, key.host))}
	available := w.pool.total
	isOwn := func(i int) bool { return i == waiter || g.nodes[i].isSiblingOf(node) }
	if available == 0 || need.UnlessOwn && slices.ContainsFunc(w.pool.providers, isOwn) {
		return w
	}
	if r.InPod() && slices.ContainsFunc(w.pool.providers, func(i int) bool { return g.nodes[i].listensEarly }) {
		w.onlyIf = "no native sidecar serves that port"
	}
	// A pod never counts for its own selector. A workload alone under one is left in: each of its pods waits for another.
	if r.Selector != "" && need.Kind == "Pod" && node.Replicas == 1 && w.pool.includes(waiter) && (node.Kind == "Pod" || available > 1) {
		w.othersOnly = true
		available--
	}
	switch {
	case need.Pods == 0, need.Name != "" && g.nodes[w.pool.providers[0]].Kind == need.Kind:
		// Several manifests of one object are alternatives, as in overlays.
		w.needed = 1
	case need.Pods == gates.AllPods:
		w.needed = available
	default:
		w.needed = min(need.Pods, available)
	}
	return w
}

func (g *graph) poolFor(key poolKey, candidates []int, provides func(*Node) bool) *pool {
	if known, ok := g.byKey[key]; ok {
		return known
	}
	created := &pool{vertex: len(g.nodes) + len(g.pools)}
	g.byKey[key], g.pools = created, append(g.pools, created)
	for _, i := range candidates {
		if n := &g.nodes[i]; n.Replicas > 0 && provides(n) {
			created.providers = append(created.providers, i)
			created.total += n.Replicas
		}
	}
	return created
}

func meets(need gates.Need, host string) func(*Node) bool {
	selector, err := labels.Parse(need.Selector)
	return func(n *Node) bool {
		named := n.Kind == need.Kind && n.Name == need.Name
		switch {
		case err != nil || n.Object != (need.Pods == 0):
			return false
		case n.Object:
			return named
		case need.Selector != "" && need.Kind == "Job":
			return n.JobLabels != nil && selector.Matches(labels.Set(n.JobLabels))
		case need.Selector != "":
			return selector.Matches(labels.Set(n.Labels))
		case need.Kind == "Pod":
			return named || isOrdinalOf(n, need.Name)
		}
		return (named || n.OwnerKind == need.Kind && n.OwnerName == need.Name) && (host == "" || n.Host == "" || n.Host == host)
	}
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
