package cli

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/kubeproxy"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/internal/query/once"
	"ready.io/readygate/internal/wait"
	"ready.io/readygate/pkg/requires"
)

// recheck replaces what a pod's verdict says with what the caller sees now.
func (c connection) recheck(ctx context.Context, p *podstate.Pod, s *podStatus) error {
	spec, err := p.Spec()
	if err != nil {
		return err
	}
	list := slices.DeleteFunc(spec.Requirements, func(r requires.Requirement) bool {
		onlyThere := r.InPod() || once.Applies(r) || r.SameNode && p.Node == ""
		if onlyThere {
			s.Remarks = append(s.Remarks, "Not checked again, since it depends on the pod itself: "+r.Redacted())
		}
		return onlyThere
	})
	s.Requirements, s.AsOf, s.Rechecked = []verdict.Item{}, metav1.NewTime(time.Now()), true
	if len(list) == 0 {
		return nil
	}
	report, err := wait.Until(ctx, c.cfg, list, wait.Options{Namespace: p.Namespace, Node: p.Node, RouteDelay: kubeproxy.Auto, Once: true})
	if !wait.Explains(err) || ctx.Err() != nil {
		return err
	}
	s.Requirements = report.Unfolded()
	return nil
}
