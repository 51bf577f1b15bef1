package order

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/pkg/gates"
)

// likelihood is whether a hook will be called. The API server's own matcher has no "maybe", and wants what is not
// known before the install: the resource of every kind, the labels of every namespace, and whether an object is new.
// Of two likelihoods, min is "both" and max is "either".
type likelihood int

const (
	no likelihood = iota
	maybe
	yes
)

func when(certain bool, otherwise likelihood) likelihood {
	if certain {
		return yes
	}
	return otherwise
}

// request is a write that applying an object leads to.
type request struct {
	// resource has no Resource if that is unknown.
	resource schema.GroupVersionResource
	scope    scope
	labels   labels.Set
	// namespaceLabels are those that the namespace may have by then. There are none if nothing is known of it.
	namespaceLabels []labels.Set
	// byController marks what is created for the object, such as its pods.
	byController bool
}

// requestsOf returns none for an object that the API server shows to no hook.
func (p *planner) requestsOf(s *Step) []request {
	if s.Group == gates.MutatingWebhooks.Group {
		return nil
	}
	own := request{resource: s.WithVersion(s.Version).GroupVersion().WithResource(s.plural), scope: s.scope, labels: s.labels}
	own.namespaceLabels = p.labelsOfNamespace(s.Namespace)
	if s.is(gates.Namespaces) {
		own.namespaceLabels = p.labelsOfNamespace(s.Name)
		own.labels = own.namespaceLabels[0]
	}
	all := []request{own}
	if s.is(gates.Pods) {
		return all
	}
	add := func(r gates.Resource, set labels.Set) {
		all = append(all, request{r.GroupVersionResource, namespaced, set, own.namespaceLabels, true})
	}
	for _, pod := range s.pods {
		set := labels.Set(pod.Labels)
		if s.is(gates.Jobs, gates.CronJobs) {
			set = labels.Merge(set, labels.Set{batchv1.JobNameLabel: s.Name, "job-name": s.Name})
		}
		add(gates.Pods, set)
		if s.is(gates.Deployments) {
			add(gates.ReplicaSets, set)
		}
	}
	if s.is(gates.CronJobs) {
		add(gates.Jobs, decode[batchv1.CronJob](s.JSON).Spec.JobTemplate.Labels)
	}
	return all
}

// labelsOfNamespace has two answers for a namespace that exists and is in the manifest: applying it may or may not
// remove the labels that the manifest lacks.
func (p *planner) labelsOfNamespace(name string) (possible []labels.Set) {
	var declared labels.Set
	for _, s := range p.find(kindOf(gates.Namespaces), "", name) {
		declared = labels.Merge(s.labels, labels.Set{corev1.LabelMetadataName: name})
		possible = append(possible, declared)
	}
	if live, exists := p.NamespaceLabels[name]; exists {
		possible = append(possible, labels.Merge(live, declared))
	}
	return possible
}

// hook is one entry of a webhook configuration, of either type.
type hook struct {
	admissionv1.ValidatingWebhook
	namespaces, objects labels.Selector
}

func newHook(written admissionv1.ValidatingWebhook) hook {
	parse := func(selector *metav1.LabelSelector) labels.Selector {
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		if selector == nil || err != nil { // the API server will refuse one that is not valid
			return labels.Everything()
		}
		return parsed
	}
	return hook{written, parse(written.NamespaceSelector), parse(written.ObjectSelector)}
}

func (h hook) failsClosed() bool { return orZero(h.FailurePolicy) != admissionv1.Ignore }

func (h hook) matches(r request) likelihood {
	byRules := no
	for _, rule := range h.Rules {
		byRules = max(byRules, h.ruleMatches(rule, r))
	}
	if byRules == no {
		return no
	}
	return min(byRules, h.selects(r), when(len(h.MatchConditions) == 0, maybe))
}

func (h hook) ruleMatches(rule admissionv1.RuleWithOperations, r request) likelihood {
	if !hasOrAny(rule.APIGroups, r.resource.Group) {
		return no
	}
	var operation, version, resource, inScope likelihood
	switch {
	case hasOrAny(rule.Operations, admissionv1.Create):
		operation = yes
	case hasOrAny(rule.Operations, admissionv1.Update) && !r.byController:
		operation = maybe
	}
	switch {
	case hasOrAny(rule.APIVersions, r.resource.Version):
		version = yes
	case orZero(h.MatchPolicy) != admissionv1.Exact:
		version = maybe
	}
	switch plural := r.resource.Resource; {
	case hasOrAny(rule.Resources, plural), slices.Contains(rule.Resources, plural+"/*"), slices.Contains(rule.Resources, "*/*"):
		resource = yes
	case plural == "":
		resource = maybe
	}
	switch wanted := orZero(rule.Scope); {
	case wanted == "", wanted == admissionv1.AllScopes:
		inScope = yes
	case r.scope == unknownScope:
		inScope = maybe
	case (r.scope == namespaced) == (wanted == admissionv1.NamespacedScope):
		inScope = yes
	}
	return min(operation, version, resource, inScope)
}

// selects goes by the hook's selectors alone.
func (h hook) selects(r request) likelihood {
	if !h.objects.Matches(r.labels) {
		return no
	}
	if h.namespaces.Empty() || r.scope == clusterScoped && r.resource != gates.Namespaces.GroupVersionResource {
		return yes
	}
	matching := 0
	for _, set := range r.namespaceLabels {
		if h.namespaces.Matches(set) {
			matching++
		}
	}
	switch {
	case matching > 0:
		return when(matching == len(r.namespaceLabels), maybe)
	case len(r.namespaceLabels) == 0, r.scope == unknownScope:
		return maybe
	}
	return no
}
