package set

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/kinds"
	"ready.io/readygate/pkg/requires"
)

// Needs returns the pods that a set waits for by now, for the search for deadlocks. It chooses them as the checks do.
func Needs(ctx context.Context, reader gates.Reader, t gates.Target) (needs []gates.Need) {
	var lists []list
	switch own := kinds.AsOwnKind(t).Kind; {
	case t.Kind == requires.Helm:
		if _, in, _ := newestRevision(ctx, reader, t, &lastRevision{}); in != nil {
			return in.workloads()
		}
	case t.Kind == requires.Namespace:
		lists = workloadsIn(t)
	case t.Min == 0 && slices.Contains([]requires.Kind{requires.Deployment, requires.StatefulSet, requires.DaemonSet, requires.Job, requires.Pod}, own):
		lists = []list{every(t)}
	}
	for _, l := range lists {
		l.metadataOnly = l.Object.Resource != gates.Pods
		_ = l.each(ctx, reader, func(m member, _ *metav1.PartialObjectMetadata, _ []byte) error {
			if m.role == nil {
				needs = append(needs, podsOf(m.Object))
			}
			return nil
		})
	}
	return needs
}

func (in installation) workloads() (needs []gates.Need) {
	for _, d := range in.objects {
		for _, resource := range append([]gates.Resource{gates.Pods}, gates.Workloads...) {
			if d.is(resource) && d.unsought == "" {
				needs = append(needs, podsOf(resource.Ref(cmp.Or(d.namespace, in.namespace), d.name)))
			}
		}
	}
	return needs
}

// podsOf is waived for the workload's own pods, since a set leaves their workload out.
func podsOf(workload gates.Ref) gates.Need {
	need := workload.Need(gates.AllPods)
	need.UnlessOwn = true
	return need
}
