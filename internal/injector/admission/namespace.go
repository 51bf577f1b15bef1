package admission

import (
	"context"
	"fmt"

	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/mutate"
	"ready.io/readygate/pkg/requires"
)

// labelsOf reads live, since a namespace may be only a moment older than its first pod.
func (o Options) labelsOf(ctx context.Context, namespace string) (map[string]string, error) {
	var found metav1.PartialObjectMetadata
	if err := o.Cluster.Get(ctx, gates.Namespaces.Ref("", namespace).Objects(), &found); err != nil {
		return nil, fmt.Errorf("cannot read the labels of namespace %s: %w", namespace, err)
	}
	return found.Labels, nil
}

// settingsFor returns the installation's settings as they hold in one namespace. It reads the namespace only if its
// label would matter to these requirements, so most pods cost no request.
func (o Options) settingsFor(ctx context.Context, namespace string, spec requires.Spec) (mutate.Options, error) {
	settings := o.Mutate
	if settings.AllowAppAccess || !mutate.DependsOnAppAccess(spec) {
		return settings, nil
	}
	labels, err := o.labelsOf(ctx, namespace)
	settings.AllowAppAccess, settings.AllowAppAccessCommand = names.AppAccess.In(labels), names.AppAccess.Command(namespace)
	return settings, err
}

func (o Options) patch(ctx context.Context, namespace string, pod []byte) ([]jsonpatch.Operation, []string, error) {
	var head metav1.PartialObjectMetadata
	_ = utiljson.Unmarshal(pod, &head) // Patch reports what is wrong with the pod, or its annotations
	spec, _ := requires.FromAnnotations(head.Annotations)
	settings, err := o.settingsFor(ctx, namespace, spec)
	if err != nil {
		return nil, nil, err
	}
	return mutate.Patch(pod, settings)
}

func (o Options) decide(ctx context.Context, namespace string, template *corev1.PodTemplateSpec) (mutate.Plan, error) {
	spec, _ := requires.FromAnnotations(template.Annotations) // Decide reports what is wrong with them
	settings, err := o.settingsFor(ctx, namespace, spec)
	if err != nil {
		return mutate.Plan{}, err
	}
	return settings.Decide(namespace, template)
}
