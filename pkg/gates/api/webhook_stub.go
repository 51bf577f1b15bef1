package api

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"ready.io/readygate/pkg/gates"
)

const (
	stubName     = "readygate-dry-run"
	stubsPerHook = 4
)

// stub is an object whose creation a hook should intercept.
type stub struct {
	objects gates.Objects
	body    []byte
	matches bool // the hook's selectors and conditions are known to let it through
}

// stubs builds each stub only when the caller asks for another. It skips a resource that it cannot look up.
func (c check) stubs(ctx context.Context, h hook) iter.Seq[stub] {
	return func(yield func(stub) bool) {
		made := 0
		for _, rule := range h.Rules {
			for _, gvr := range c.created(ctx, rule) {
				resource, err := gates.Resolve(ctx, c.reader, gates.JoinNonEmpty(".", gvr.Resource, gvr.Version, gvr.Group))
				if err != nil || resource.Group != gvr.Group || !inScope(resource.Resource, rule) {
					continue
				}
				made++
				if made > stubsPerHook || !yield(c.stub(ctx, h, resource.Resource)) {
					return
				}
			}
		}
	}
}

// created lists resources whose creation a rule intercepts. An empty version is any.
func (c check) created(ctx context.Context, rule admissionv1.RuleWithOperations) (found []schema.GroupVersionResource) {
	if !interceptsCreation(rule) {
		return nil
	}
	for _, group := range rule.APIGroups {
		gv := schema.GroupVersion{Group: strings.Trim(group, "*"), Version: strings.Trim(rule.APIVersions[0], "*")}
		names := rule.Resources
		if containsAny(names, "*", "*/*") {
			names = []string{gates.ConfigMaps.Resource}
			if gv.Group != "" && gv.Version != "" {
				names, _ = gates.Discover(ctx, c.reader, gv)
			}
		}
		for _, name := range names {
			// No hook is called for a webhook configuration.
			name = strings.TrimSuffix(name, "/*")
			if !strings.Contains(name, "/") && gv.Group != gates.MutatingWebhooks.Group {
				found = append(found, gv.WithResource(name))
			}
		}
	}
	return found
}

func inScope(resource gates.Resource, rule admissionv1.RuleWithOperations) bool {
	scope := ptr.Deref(rule.Scope, admissionv1.AllScopes)
	return scope == admissionv1.AllScopes || resource.Namespaced == (scope == admissionv1.NamespacedScope)
}

func (c check) stub(ctx context.Context, h hook, resource gates.Resource) stub {
	set := sampleLabels(h.ObjectSelector)
	s := stub{objects: gates.Objects{Resource: resource.GroupVersionResource}, matches: len(h.MatchConditions) == 0 && selects(h.ObjectSelector, set)}
	inSelected := resource.Kind != "Namespace" || selects(h.NamespaceSelector, labels.Merge(set, labels.Set{corev1.LabelMetadataName: stubName}))
	if resource.Namespaced {
		s.objects.Namespace, inSelected = c.selectedNamespace(ctx, h.NamespaceSelector)
	}
	s.matches = s.matches && inSelected

	object := map[string]any{}
	if spec, builtIn := builtInSpecs[resource.GroupResource()]; builtIn {
		object["spec"] = json.RawMessage(spec)
	} else if h.in.resource == gates.ValidatingWebhooks {
		object = c.sampleResource(ctx, resource)
	}
	object["apiVersion"], object["kind"] = resource.GroupVersion().String(), resource.Kind
	object["metadata"] = metav1.ObjectMeta{Name: stubName, Labels: set}
	s.body, _ = json.Marshal(object) // it holds nothing but JSON's own types
	return s
}

// selectedNamespace finds a namespace that the selector matches, the caller's own if possible.
func (c check) selectedNamespace(ctx context.Context, selector *metav1.LabelSelector) (name string, selected bool) {
	text := metav1.FormatLabelSelector(selector)
	if text == "<none>" {
		return c.DryRunNamespace, true
	}
	var own metav1.PartialObjectMetadata
	if found, _ := gates.Get(ctx, c.reader, gates.Namespaces.Ref("", c.DryRunNamespace), &own); found && selects(selector, own.Labels) {
		return c.DryRunNamespace, true
	}
	_ = gates.List(ctx, c.reader, gates.Namespaces.Ref("", "").Matching(text), func(n *metav1.PartialObjectMetadata) {
		if n.DeletionTimestamp == nil {
			name = cmp.Or(name, n.Name)
		}
	})
	return cmp.Or(name, c.DryRunNamespace), name != ""
}

// selects follows the API server, which gives a hook with no selector one that selects everything.
func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err == nil && parsed.Matches(set)
}

func sampleLabels(selector *metav1.LabelSelector) labels.Set {
	if selector == nil {
		return nil
	}
	set := labels.Merge(selector.MatchLabels, nil)
	for _, e := range selector.MatchExpressions {
		if _, given := set[e.Key]; !given && (e.Operator == metav1.LabelSelectorOpIn || e.Operator == metav1.LabelSelectorOpExists) {
			set[e.Key] = slices.Concat(e.Values, []string{stubName})[0]
		}
	}
	return set
}
