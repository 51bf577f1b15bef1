package kinds

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/object"
	"ready.io/readygate/pkg/gates/service"
	"ready.io/readygate/pkg/gates/workload"
	"ready.io/readygate/pkg/requires"
)

// AsOwnKind turns an object: with no test into the kind that its resource has for itself, if there is one.
func AsOwnKind(t gates.Target) gates.Target {
	resource := t.Object.Resource
	if t.Kind != requires.Object || t.Test.IsSet() {
		return t
	}
	switch {
	case resource.Is(gates.MutatingWebhooks):
		t.Kind, t.Webhook.Type = requires.Webhook, "mutating"
	case resource.Is(gates.ValidatingWebhooks):
		t.Kind, t.Webhook.Type = requires.Webhook, "validating"
	default:
		for kind, row := range Table {
			if row.IsDefault && resource.Is(row.Resource) {
				t.Kind = kind
			}
		}
	}
	if t.Kind != requires.Object {
		t.Resource = ""
	}
	return t
}

// NeedsOnlyMetadata reports whether the rest of an object can be left unread, unless its annotations have a rule.
func NeedsOnlyMetadata(t gates.Target) bool {
	return t.Test.Exists || slices.Contains([]requires.Kind{requires.Absent, requires.ConfigMap, requires.Secret}, AsOwnKind(t).Kind)
}

// byDefault serves object: with no test. A rule in the annotations comes before the check of the object's own kind.
func byDefault(ctx context.Context, reader gates.Reader, t gates.Target, kind object.Kind) (gates.Result, error) {
	own := AsOwnKind(t)
	switch {
	case t.Object.Resource.Is(gates.Services):
		return anyService(ctx, reader, t, kind)
	case own.Kind == requires.Object && t.Object.Resource.IsCopiedByServers():
		return inForce(ctx, reader, t, kind)
	case own.Kind == requires.Object:
		return kind.Check(ctx, reader, t)
	case !t.Object.Resource.Namespaced && own.Kind != requires.APIService:
		// A CRD's annotations are about its objects, and a webhook configuration has no status for a rule to read.
		return Table[own.Kind].Check(ctx, reader, own)
	}
	text, err := gates.Load(ctx, reader, t.Object, NeedsOnlyMetadata(t))
	if err != nil {
		return gates.Result{}, err
	} else if text == nil {
		return gates.Missing(ctx, reader, t), nil
	}
	var metadata metav1.PartialObjectMetadata
	if err := json.Unmarshal(text, &metadata); err != nil {
		return gates.Result{}, err
	}
	reader = gates.Having(reader, t.Object, NeedsOnlyMetadata(t), text)
	if kind.HasOwnRule(metadata.Annotations) {
		return kind.Check(ctx, reader, t)
	}
	return Table[own.Kind].Check(ctx, reader, own)
}

// inForce serves roles, bindings and admission policies, which work only once every API server has them.
func inForce(ctx context.Context, reader gates.Reader, t gates.Target, kind object.Kind) (gates.Result, error) {
	text, err := gates.Load(ctx, reader, t.Object, false)
	if err != nil {
		return gates.Result{}, err
	} else if text == nil {
		return gates.Missing(ctx, reader, t), nil
	}
	result, err := kind.Check(ctx, gates.Having(reader, t.Object, false, text), t)
	if err != nil || result.State != gates.Ready {
		return result, err
	}
	var copied struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Rules    any               `json:"rules"`
		Subjects any               `json:"subjects"`
		Spec     any               `json:"spec"`
	}
	if err := json.Unmarshal(text, &copied); err != nil {
		return gates.Result{}, err
	}
	loaded := gates.LoadedEverywhere(ctx, reader, t.Object, &copied.Metadata, copied.Rules, copied.Subjects, copied.Spec)
	if loaded.State != gates.Ready {
		return loaded, nil
	}
	return result, nil
}

// anyService goes by the endpoints of a Service that has pods. They serve inside the cluster with or without a load balancer.
func anyService(ctx context.Context, reader gates.Reader, t gates.Target, kind object.Kind) (gates.Result, error) {
	var s corev1.Service
	if _, err := gates.Get(ctx, reader, t.Object, &s); err != nil {
		return gates.Result{}, err
	}
	if !service.HasPods(&s) || kind.HasOwnRule(s.Annotations) {
		return kind.Check(ctx, reader, t)
	}
	result, err := service.Check(ctx, reader, t)
	if result.State == gates.Ready && s.Spec.Type == corev1.ServiceTypeLoadBalancer && len(s.Status.LoadBalancer.Ingress) == 0 {
		result = gates.AllOf(result, gates.NotChecked("%s has no address from a load balancer yet", t.Object))
	}
	return result, err
}

// objectNeeds knows only the conditions that Kubernetes sets once pods have started.
func objectNeeds(ctx context.Context, reader gates.Reader, t gates.Target) []gates.Need {
	resource := t.Object.Resource
	if !t.Test.IsSet() && (resource == gates.Pods || slices.Contains(gates.Workloads, resource)) {
		return workload.Needs(ctx, reader, t)
	}
	afterStart := map[gates.Resource]string{gates.Pods: "Ready", gates.Deployments: "Available", gates.Jobs: "Complete"}[resource]
	if afterStart != "" && strings.EqualFold(t.Test.Condition, afterStart) && t.Test.ConditionStatus == string(corev1.ConditionTrue) {
		return []gates.Need{t.Object.Need(1)}
	}
	return []gates.Need{t.Object.Need(0)}
}
