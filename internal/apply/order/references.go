package order

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"ready.io/readygate/pkg/gates"
)

var (
	priorityClassKind = schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	runtimeClassKind  = schema.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}
	volumeKind        = schema.GroupKind{Kind: "PersistentVolume"}
	limitRangeKind    = schema.GroupKind{Kind: "LimitRange"}
)

// followReferences has an object follow the objects of the manifest that it names.
func (p *planner) followReferences(s *Step, webhooks []*webhook) {
	switch {
	case len(s.pods) > 0:
		p.followPodReferences(s)
	case s.is(gates.RoleBindings, gates.ClusterRoleBindings):
		s.follow(p.roleOf(s), "its role")
	case s.is(gates.Secrets):
		// Kubernetes deletes a token whose account does not exist.
		s.follow(p.find(kindOf(gates.ServiceAccounts), s.Namespace, s.annotations[corev1.ServiceAccountNameKey]), "its account")
	case s.is(gates.Claims):
		claim := decode[corev1.PersistentVolumeClaim](s.JSON).Spec
		s.uses = append(s.uses, p.find(volumeKind, "", claim.VolumeName)...)
		s.uses = append(s.uses, p.byKind[kindOf(gates.StorageClasses)]...) // any may be the default
	case !s.BuiltIn():
		p.followIssuer(s, webhooks)
	}
}

func (p *planner) followPodReferences(s *Step) {
	var identity, used, definitions []*Step
	for _, pod := range s.pods {
		a := p.accountOf(s.Namespace, pod)
		identity, definitions = append(identity, a.steps...), append(definitions, a.definitions...)
		used = append(used, p.usedBy(s.Namespace, pod.Spec)...)
	}
	for _, limits := range p.byKind[limitRangeKind] {
		if limits.Namespace == s.Namespace {
			used = append(used, limits)
		}
	}
	s.follow(identity, "its account, with its bindings and roles")
	s.follow(used, "its pods use that")
	// An operator that starts before its CRDs crashes, or never sees them.
	s.uses = append(s.uses, definitions...)
	p.preferred = append(p.preferred, preference{s, Dependency{Steps: distinct(definitions), Why: "its account has rights to that"}})
}

// usedBy returns what a pod mounts or reads, and its classes.
func (p *planner) usedBy(namespace string, pod corev1.PodSpec) []*Step {
	used := slices.Concat(p.find(priorityClassKind, "", pod.PriorityClassName), p.find(runtimeClassKind, "", orZero(pod.RuntimeClassName)))
	configMap := func(name string) { used = append(used, p.find(kindOf(gates.ConfigMaps), namespace, name)...) }
	secret := func(name string) { used = append(used, p.sourcesOfSecret(namespace, name)...) }
	for _, pull := range pod.ImagePullSecrets {
		secret(pull.Name)
	}
	for _, volume := range pod.Volumes {
		configMap(orZero(volume.ConfigMap).Name)
		secret(orZero(volume.Secret).SecretName)
		used = append(used, p.find(kindOf(gates.Claims), namespace, orZero(volume.PersistentVolumeClaim).ClaimName)...)
		for _, source := range orZero(volume.Projected).Sources {
			configMap(orZero(source.ConfigMap).Name)
			secret(orZero(source.Secret).Name)
		}
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, source := range container.EnvFrom {
			configMap(orZero(source.ConfigMapRef).Name)
			secret(orZero(source.SecretRef).Name)
		}
		for _, variable := range container.Env {
			configMap(orZero(orZero(variable.ValueFrom).ConfigMapKeyRef).Name)
			secret(orZero(orZero(variable.ValueFrom).SecretKeyRef).Name)
		}
	}
	return used
}

func orZero[T any](pointer *T) T {
	var zero T
	return ptr.Deref(pointer, zero)
}
