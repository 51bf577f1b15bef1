package workload

import (
	"context"

	"ready.io/readygate/pkg/gates"
)

// Needs serves every kind whose target is, or runs, pods.
func Needs(_ context.Context, _ gates.Reader, t gates.Target) []gates.Need {
	need := t.Object.Need(gates.AllPods)
	need.Selector, need.SameNode = t.Selector, t.SameNode
	if t.Min > 0 || t.SameNode || t.Object.Resource == gates.Pods && !t.All {
		need.Pods = max(t.Min, 1)
	}
	return []gates.Need{need}
}
