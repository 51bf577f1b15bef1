// Package kinds is the table of the checks. It is apart from package gates, which they all import.
package kinds

import (
	"cmp"
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"ready.io/readygate/internal/celexpr"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/api"
	"ready.io/readygate/pkg/gates/object"
	"ready.io/readygate/pkg/gates/rbac"
	"ready.io/readygate/pkg/gates/service"
	"ready.io/readygate/pkg/gates/workload"
	"ready.io/readygate/pkg/requires"
)

// Row describes one kind of requirement.
type Row struct {
	// Resource is that of the target. It is empty if the requirement names one.
	Resource gates.Resource
	Check    gates.Check
	// IsDefault makes the check that of every object of the resource, in a set and under object: with no test.
	IsDefault bool
	// Needs says what the check cannot pass without, for the search for deadlocks. With none, the target must exist.
	Needs func(context.Context, gates.Reader, gates.Target) []gates.Need
}

// Table has every kind that is about one object. The check of object: is in CheckFor, and sets are in internal/query/set.
var Table = map[requires.Kind]Row{
	requires.RBAC:        {Resource: gates.ServiceAccounts, Check: rbac.Check},
	requires.CRD:         {Resource: gates.CRDs, Check: api.CRD, IsDefault: true, Needs: api.CRDNeeds},
	requires.Webhook:     {Resource: gates.ValidatingWebhooks, Check: api.Webhook, Needs: api.WebhookNeeds},
	requires.APIService:  {Resource: gates.APIServices, Check: api.APIService, IsDefault: true, Needs: api.APIServiceNeeds},
	requires.Service:     {Resource: gates.Services, Check: service.Check, Needs: service.Needs},
	requires.Deployment:  {Resource: gates.Deployments, Check: workload.Deployment, IsDefault: true, Needs: workload.Needs},
	requires.StatefulSet: {Resource: gates.StatefulSets, Check: workload.StatefulSet, IsDefault: true, Needs: workload.Needs},
	requires.DaemonSet:   {Resource: gates.DaemonSets, Check: workload.DaemonSet, IsDefault: true, Needs: workload.Needs},
	requires.Pod:         {Resource: gates.Pods, Check: workload.Pod, IsDefault: true, Needs: workload.Needs},
	requires.Job:         {Resource: gates.Jobs, Check: workload.Job, IsDefault: true, Needs: workload.Needs},
	requires.ConfigMap:   {Resource: gates.ConfigMaps, Check: object.Keys, IsDefault: true},
	requires.Secret:      {Resource: gates.Secrets, Check: object.Keys, IsDefault: true},
	requires.Certificate: {Resource: gates.Certificates, Check: object.Certificate, IsDefault: true},
	requires.Object:      {Needs: objectNeeds},
	requires.Absent:      {Check: object.Absent, Needs: func(context.Context, gates.Reader, gates.Target) []gates.Need { return nil }},
}

// TargetOf is what a requirement is about, if it is asked in that namespace. It leaves out the options that are
// about the waiter, so that all waiters share it.
func TargetOf(r requires.Requirement, namespace string, settings gates.Settings) gates.Target {
	t := gates.Target{Requirement: r, Settings: settings, Object: gates.Ref{Namespace: cmp.Or(r.Namespace, namespace), Name: r.Name}}
	t.Namespace, t.Name, t.OnFailure, t.Once, t.SameImage, t.Container = "", "", "", false, false, ""
	switch {
	case r.Kind == requires.Namespace:
		t.Object = gates.Ref{Namespace: r.Name}
	case r.Namespace == requires.Every:
		t.Object.Namespace = metav1.NamespaceAll
	}
	if resource := Table[r.Kind].Resource; resource != (gates.Resource{}) {
		return t.In(resource)
	}
	return t
}

// Spell returns the requirement that asks for just this target.
func Spell(t gates.Target) string {
	r := t.Requirement
	r.Namespace, r.Name = t.Object.Namespace, t.Object.Name
	if r.Resource != "" && t.Object.Resource != (gates.Resource{}) {
		r.Resource = t.Object.Resource.GroupResource().String()
	}
	return r.String()
}

// CheckFor returns the check for a target, and within one evaluation for any other object of its resource.
func CheckFor(ctx context.Context, reader gates.Reader, t gates.Target) gates.Check {
	if t.Kind != requires.Object {
		return Table[t.Kind].Check
	}
	kind := object.KindOf(ctx, reader, t.Object.Resource)
	if t.Test.IsSet() {
		return kind.Check
	}
	return func(ctx context.Context, reader gates.Reader, t gates.Target) (gates.Result, error) {
		return byDefault(ctx, reader, t, kind)
	}
}

// Validate finds, without a cluster, the mistakes that parsing cannot: a bad
// label selector, and CEL that does not compile, is not boolean or costs too much.
func Validate(r requires.Requirement) error {
	if r.Test.CEL != "" {
		if _, err := celexpr.Cached(r.Test.CEL); err != nil {
			return fmt.Errorf("cel= %w", err)
		}
	}
	return ValidateSelector(r.Selector)
}

// ValidateSelector accepts an empty one.
func ValidateSelector(text string) error {
	selector, err := labels.Parse(text)
	switch {
	case err != nil:
		return fmt.Errorf("%q is not a label selector: %w", text, err)
	case text != "" && selector.Empty():
		return fmt.Errorf("the selector %q is blank; write one like app=db", text)
	}
	return nil
}
