package admission

import (
	"context"
	"fmt"
	"slices"
	"time"

	"ready.io/readygate/internal/deadlock"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// lookLimit keeps the search well inside the time that the API server gives a webhook.
const lookLimit = time.Second

// waitsForItself warns of a pod or workload that only its own start could release. With no cluster it reads
// nothing, and otherwise lists pods only to confirm a loop, in the node's own namespace.
func waitsForItself(ctx context.Context, cluster gates.Reader, node deadlock.Node) (warnings []string) {
	// Other pods, still to come, may satisfy a pod selector.
	node.Requires = slices.DeleteFunc(slices.Clone(node.Requires), func(r requires.Requirement) bool {
		return r.Kind == requires.Pod && r.Selector != "" && !r.All
	})
	nodes := []deadlock.Node{node}
	cycles := deadlock.Cycles(ctx, &deadlock.Manifests{}, nodes)
	advice := "so its pods cannot become ready; remove that requirement from " + names.Requires
	if len(cycles) == 0 && cluster != nil {
		ctx, cancel := context.WithTimeout(ctx, lookLimit)
		defer cancel()
		if len(deadlock.Cycles(ctx, cluster, nodes)) > 0 {
			cycles, _ = deadlock.Live(ctx, cluster, nodes, func(namespace string) bool { return namespace == node.Namespace })
			advice = "so its first pod cannot start unless other pods meet that requirement"
		}
	}
	for _, cycle := range cycles {
		if cycle.Members[0] == 0 {
			warnings = append(warnings, fmt.Sprintf("%s, %s", cycle, advice))
		}
	}
	return warnings
}
