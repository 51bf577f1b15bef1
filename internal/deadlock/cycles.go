package deadlock

import (
	"cmp"
	"slices"
	"strings"
)

// Step is a node and why it waits for the next one.
type Step struct {
	Node Node
	// Index is the node's place in the slice given to Cycles.
	Index int
	// Why is a requirement, without any password, or the order that an installer or a queue imposes.
	Why    string
	onlyIf string
}

// Cycle is a group of nodes none of which can start before another of them has.
type Cycle struct {
	// Steps is one loop through the group: the last step waits for the first.
	// A single step is a node that waits for itself.
	Steps []Step
	// Members are the indexes of the whole group, such as every replica, in ascending order.
	Members []int
	// EndsOnTimeout is set if a step's pods start anyway after their time-out.
	EndsOnTimeout bool
	// Pods are the members that are pods, as NAMESPACE/NAME.
	Pods []string
	// OnlyIf is set if the loop depends on something that cannot be seen from here.
	OnlyIf string
}

// String tells the loop in one line. Names in it are not sanitised.
func (c Cycle) String() string {
	text := cmp.Or(installOrderSentence(c.Steps), c.chain())
	if c.OnlyIf != "" {
		text += ", if " + c.OnlyIf
	}
	return text
}

func (c Cycle) chain() string {
	var text strings.Builder
	for i, step := range c.Steps {
		if i == 0 {
			text.WriteString(step.Node.String())
		} else {
			text.WriteString(", which")
		}
		next := c.Steps[(i+1)%len(c.Steps)].Node.String()
		if len(c.Steps) == 1 {
			next = "itself"
		}
		text.WriteString(" waits for " + next + " (" + step.Why + ")")
	}
	return text.String()
}

// cycles returns one Cycle for each deadlocked group, in the order of nodes. Nodes that merely wait for such a
// group are not part of it. The certain ones are looked for first, so that a doubtful wait cannot hide one.
func cycles(nodes []Node, needs needsOf) (found []Cycle) {
	reported := map[int]bool{}
	for _, uncertain := range []bool{false, true} {
		g := newGraph(nodes, needs, uncertain)
		g.startWhatCan()
		for _, members := range g.groups() {
			steps := g.shortestLoop(members)
			if steps == nil || slices.ContainsFunc(members, func(i int) bool { return reported[i] }) {
				continue
			}
			cycle := Cycle{Steps: steps, Members: members}
			for _, step := range steps {
				cycle.EndsOnTimeout, cycle.OnlyIf = cycle.EndsOnTimeout || step.Node.StartsOnTimeout, cmp.Or(cycle.OnlyIf, step.onlyIf)
			}
			for _, i := range members {
				reported[i] = true
				if nodes[i].Kind == "Pod" {
					cycle.Pods = append(cycle.Pods, nodes[i].Namespace+"/"+nodes[i].Name)
				}
			}
			found = append(found, cycle)
		}
	}
	slices.SortFunc(found, func(a, b Cycle) int { return a.Members[0] - b.Members[0] })
	return found
}

// startWhatCan plays the start-up through. The waits still unmet afterwards can never be met.
func (g *graph) startWhatCan() {
	provides := make([][]*pool, len(g.nodes))
	for _, pool := range g.pools {
		for _, i := range pool.providers {
			provides[i] = append(provides[i], pool)
		}
	}
	started := make([]bool, len(g.nodes))
	for progress := true; progress; {
		progress = false
		for i := range g.nodes {
			if started[i] || slices.ContainsFunc(g.waits[i], wait.unmet) {
				continue
			}
			started[i], progress = true, true
			for _, pool := range provides[i] {
				pool.started += g.nodes[i].Replicas
			}
		}
	}
	for i := range g.waits {
		g.waits[i] = slices.DeleteFunc(g.waits[i], func(w wait) bool { return !w.unmet() })
	}
}

// successors leads from a node to its unmet pools, and from a pool to its providers.
func (g *graph) successors(vertex int) []int {
	if vertex >= len(g.nodes) {
		return g.pools[vertex-len(g.nodes)].providers
	}
	var pools []int
	for _, w := range g.waits[vertex] {
		pools = append(pools, w.pool.vertex)
	}
	return pools
}

// groups returns the nodes of each strongly connected component that has a loop, by Tarjan's algorithm.
func (g *graph) groups() (groups [][]int) {
	size := len(g.nodes) + len(g.pools)
	lowest := make([]int, size) // the lowest stack height reachable: 0 before a visit, above size after it
	var stack []int
	var visit func(vertex int)
	visit = func(vertex int) {
		stack = append(stack, vertex)
		height := len(stack)
		lowest[vertex] = height
		for _, next := range g.successors(vertex) {
			if lowest[next] == 0 {
				visit(next)
			}
			lowest[vertex] = min(lowest[vertex], lowest[next])
		}
		if lowest[vertex] < height {
			return
		}
		component := stack[height-1:]
		for _, member := range component {
			lowest[member] = size + 1
		}
		if len(component) > 1 {
			members := slices.Sorted(slices.Values(component))
			groups = append(groups, slices.DeleteFunc(members, func(v int) bool { return v >= len(g.nodes) }))
		}
		stack = stack[:height-1]
	}
	for i := range g.nodes {
		if lowest[i] == 0 {
			visit(i)
		}
	}
	return groups
}

// shortestLoop searches breadth first for a way from the first member back to itself.
func (g *graph) shortestLoop(members []int) []Step {
	// A loop is described starting at a requirement, which is what its author can change.
	first := members[max(0, slices.IndexFunc(members, func(i int) bool { return len(g.nodes[i].Requires) > 0 }))]
	reachedBy := map[int]Step{first: {}}
	expanded := map[*pool]bool{}
	for queue := []int{first}; len(queue) > 0; queue = queue[1:] {
		current := queue[0]
		for _, w := range g.waits[current] {
			step := Step{Node: g.nodes[current], Index: current, Why: w.why, onlyIf: w.onlyIf}
			if w.pool.includes(first) && (current != first || !w.othersOnly) {
				steps := []Step{step}
				for at := current; at != first; at = reachedBy[at].Index {
					steps = append(steps, reachedBy[at])
				}
				slices.Reverse(steps)
				return steps
			}
			if expanded[w.pool] {
				continue
			}
			expanded[w.pool] = true
			for _, next := range w.pool.providers {
				_, seen := reachedBy[next]
				if _, member := slices.BinarySearch(members, next); member && !seen {
					reachedBy[next], queue = step, append(queue, next)
				}
			}
		}
	}
	return nil
}
