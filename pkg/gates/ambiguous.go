package gates

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/requires"
)

// MultiResolver is a Cluster that can tell when several API groups serve a
// name. Without it, a check sees only the resource that Resolve returns.
type MultiResolver interface {
	// ResolveAll returns what Resolve does, and then one version of every other resource with that name.
	ResolveAll(ctx context.Context, resource string) ([]Resource, error)
}

// resolution is what the name of a resource, as typed, may mean.
type resolution struct {
	Resource // kubectl's choice
	typed    string
	others   []Resource
}

func (c *check) resolveAll(ctx context.Context, typed string) (resolution, error) {
	cluster, ok := c.cluster.(MultiResolver)
	if !ok {
		resource, err := c.resolve(ctx, typed)
		return resolution{Resource: resource}, err
	}
	all, err := cluster.ResolveAll(ctx, typed)
	if err != nil {
		return resolution{}, whileDiscovering("/apis", err)
	}
	// Kubernetes' own namesakes, as of events and pods, are views of the same objects.
	others := slices.DeleteFunc(slices.Clone(all[1:]), func(r Resource) bool { return all[0].builtIn() && r.builtIn() })
	return resolution{all[0], typed, others}, nil
}

// The suffix alone does not tell: gateway.networking.k8s.io, for one, is a group of CRDs.
var builtInGroups = strings.Fields(`admissionregistration apiextensions apiregistration authentication authorization certificates
	coordination discovery events flowcontrol.apiserver internal.apiserver metrics networking node rbac.authorization resource
	scheduling storage storagemigration`)

func (r Resource) builtIn() bool {
	name, ours := strings.CutSuffix(r.Group, ".k8s.io")
	return !strings.Contains(r.Group, ".") || ours && slices.Contains(builtInGroups, name)
}

// inDoubt is false for a built-in resource: whoever writes "services" means Kubernetes' own, even beside Knative's.
func (n resolution) inDoubt() bool { return len(n.others) > 0 && !n.builtIn() }

// disclose adds to a result that the name could mean something else.
func (n resolution) disclose(result Result) Result {
	if len(n.others) == 0 {
		return result
	}
	names := make([]string, len(n.others))
	for i, other := range n.others {
		names[i] = other.GroupResource().String()
	}
	message := fmt.Sprintf("%q is taken as %s, but also names %s; write the group that you mean.", n.typed, n.GroupResource(), sanitize.FirstFew(names, ", "))
	result.Notes = append(result.Notes, Note{Warning: n.inDoubt(), Reason: "AmbiguousResource", Message: message})
	if result.State != Ready && n.inDoubt() {
		result.Hint = message + " " + result.Hint
	}
	return result
}

// contradictions say that an object is there and fails its test. That it is
// missing, or has no such field, only suggests that another one was meant.
var contradictions = []string{reasonStillExists, reasonStillTerminating, reasonConditionNotMet, reasonCELFalse}

// inEveryGroup judges kubectl's choice of resource, and lets a namesake in another group overturn a pass.
func (c *check) inEveryGroup(ctx context.Context, row kind) (Result, error) {
	named, err := c.resolveAll(ctx, c.r.Resource)
	if err != nil {
		return Result{}, err
	}
	c.undivided = named.inDoubt()
	result, err := c.runOn(ctx, row, named.Resource)
	if err != nil || result.State != Ready || !named.inDoubt() {
		return named.disclose(result), err
	}
	parts := []Result{result}
	var unread []string
	for _, other := range named.others {
		part, err := c.runOn(ctx, row, other)
		switch name := other.GroupResource().String(); {
		case c.r.Kind != requires.Absent && (apierrors.IsForbidden(err) || slices.Contains(refusals, part.Reason)):
			// The object that was found is evidence enough. A missing one is not.
			unread = append(unread, name)
		case err != nil:
			parts = append(parts, about(name, c.explain(err)))
		case slices.Contains(contradictions, part.Reason), slices.Contains(refusals, part.Reason):
			parts = append(parts, about(name, part))
		}
	}
	result = named.disclose(AllOf(parts...))
	if len(unread) > 0 {
		result.Notes[len(result.Notes)-1].Message += " For lack of permission, " + sanitize.FirstFew(unread, ", ") + " was not checked."
	}
	return result, nil
}
