// Package apply sends the objects of a manifest to the cluster, each as soon as what it waits for works.
// It keeps no state and deletes nothing. Package order decides what each object waits for.
package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/apply/order"
	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/manifest"
	"ready.io/readygate/internal/wait"
	"ready.io/readygate/pkg/gates"
)

// Options shape one run.
type Options struct {
	Namespace      string // of the objects that name none
	ForceConflicts bool
	RouteDelay     time.Duration
	OnFailure      string            // for requirements that have no on-failure=; by default, fail
	Progress       func(wait.Report) // called on Run's goroutine, whenever the report changes
}

// Run returns a nil error once every object is applied, and otherwise the errors of wait.Until. Its report is that of
// one set, named Subject, in which an object is ready if it is applied. The report is empty if the run never began.
func Run(ctx context.Context, cfg *rest.Config, objects []manifest.Object, o Options) (wait.Report, error) {
	cfg = wait.Unthrottled(cfg)
	live, err := cluster.New(cfg, cluster.PortForward(cfg))
	if err != nil {
		return wait.Report{}, &wait.InputError{Err: err}
	}
	if err := wait.Reach(ctx, cfg); err != nil {
		return wait.Report{}, err
	}
	plan, err := order.Of(objects, order.Target{Namespace: o.Namespace, NamespaceLabels: namespaceLabels(ctx, live)})
	if err != nil {
		return wait.Report{}, &wait.InputError{Err: err}
	}
	sender := &sender{cluster: live, force: o.ForceConflicts}
	if err := checkBuiltInKinds(ctx, sender, plan); err != nil {
		return wait.Report{}, &wait.InputError{Err: err}
	}

	// The checks outlive ctx by a moment: one that its deadline cut short would replace the true blocker.
	checking, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	checker, err := engine.New(checking, cfg, live, engine.Options{})
	if err != nil {
		return wait.Report{}, &wait.InputError{Err: err}
	}
	return newRun(plan, sender, newConditions(checker, o)).follow(ctx, o.Progress)
}

// namespaceLabels is empty if namespaces cannot be listed. Objects then also wait for the hooks that might select theirs.
func namespaceLabels(ctx context.Context, reader gates.Reader) map[string]labels.Set {
	found := map[string]labels.Set{}
	_ = gates.List(ctx, reader, gates.Namespaces.Ref("", "").Objects(), func(n *metav1.PartialObjectMetadata) { found[n.Name] = n.Labels })
	return found
}

// checkBuiltInKinds finds a mistyped or removed kind of Kubernetes' own, which no operator will install.
func checkBuiltInKinds(ctx context.Context, sender *sender, plan *order.Plan) error {
	for _, s := range plan.Steps {
		if !s.BuiltIn() {
			continue
		}
		kind := s.WithVersion(s.Version)
		if _, err := sender.resourceOf(ctx, kind); errors.Is(err, gates.ErrKindNotServed) {
			return fmt.Errorf("%s: the cluster does not serve this kind in %s; correct its kind or apiVersion (see kubectl api-resources)", s, kind.GroupVersion())
		}
	}
	return nil
}
