package set

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
)

func idle(how string) gates.Result { return gates.Holds().Intended(how) }

// optional counts if it exists. Its text says why it need not.
type optional string

func (why optional) interpret(_ context.Context, _ gates.Reader, _ gates.Ref, result gates.Result) gates.Result {
	if slices.Contains([]string{gates.ReasonNotFound, gates.ReasonUnknownResource, reasons.Terminating}, result.Reason) {
		return idle(string(why))
	}
	return result
}

// hookInNamespace counts only if it has failed. Hooks run one after another, so one that waited for the rest would never start.
type hookInNamespace struct{}

func (hookInNamespace) interpret(_ context.Context, _ gates.Reader, _ gates.Ref, result gates.Result) gates.Result {
	if result.Terminal {
		return result
	}
	return idle(IsHook)
}

// frontOf is a Service, with the workloads of the set that it selects. An operator may make the pods of one that has none.
type frontOf []gates.Ref

func (workloads frontOf) interpret(ctx context.Context, reader gates.Reader, _ gates.Ref, result gates.Result) gates.Result {
	wantsPods := func(r gates.Ref) bool {
		var w struct {
			metav1.ObjectMeta `json:"metadata"`
			Spec              struct {
				Replicas int `json:"replicas"`
			} `json:"spec"`
			Status struct {
				ObservedGeneration int64 `json:"observedGeneration"`
				Nodes              int   `json:"desiredNumberScheduled"`
			} `json:"status"`
		}
		found, _ := gates.Get(ctx, reader, r, &w)
		return !found || w.Spec.Replicas+w.Status.Nodes > 0 || w.Status.ObservedGeneration < w.Generation
	}
	switch {
	case len(workloads) == 0 && result.Reason == reasons.NoEndpoints:
		return idle("has no endpoints, and selects no workload of the set")
	case len(workloads) == 0, result.Reason != reasons.NoEndpoints && result.Reason != reasons.EndpointsNotReady, slices.ContainsFunc(workloads, wantsPods):
		return result
	}
	return idle("has no workload that wants pods")
}
