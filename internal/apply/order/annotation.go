package order

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/kinds"
	"ready.io/readygate/pkg/requires"
)

// ParseApplyAfter reads the value of ready.io/apply-after. Any error is a *requires.Error.
func ParseApplyAfter(text string) ([]requires.Requirement, error) {
	spec, err := requires.FromAnnotations(map[string]string{names.Requires: text}, checkedInCluster, kinds.Validate)
	if invalid, ok := errors.AsType[*requires.Error](err); ok {
		invalid.Annotation = names.ApplyAfter
	}
	return spec.Requirements, err
}

// checkedInCluster keeps a manifest from running programs on the machine that applies it, or sending its variables away.
func checkedInCluster(r requires.Requirement) error {
	switch {
	case r.InPod():
		return fmt.Errorf("%s: would be checked from the machine that applies the manifest; put it in a pod's %s", r.Kind, names.Requires)
	case r.Once, r.SameImage, r.SameNode:
		return errors.New("once=true, image=same and node=same are about a waiting pod, and there is none here; leave them out")
	}
	return nil
}

// followAnnotation also has the object follow what its requirements name, so that no older version of that can pass.
func (p *planner) followAnnotation(s *Step, webhooks []*webhook) error {
	for key := range s.annotations {
		if key != names.ApplyAfter && strings.HasPrefix(strings.ToLower(key), names.Prefix) && sanitize.Nearest(key, []string{names.ApplyAfter}) != "" {
			return fmt.Errorf("%s: unknown annotation; did you mean %q?", key, names.ApplyAfter)
		}
	}
	text, annotated := s.annotations[names.ApplyAfter]
	if !annotated {
		return nil
	}
	if strings.TrimSpace(text) == "" { // which is also what a list or a mapping is decoded to
		return fmt.Errorf("%s has no requirement; write it as text, such as \"rbac:default-editor, crd:widgets\"", names.ApplyAfter)
	}
	list, err := ParseApplyAfter(text)
	if err != nil {
		return err
	}
	for _, r := range list {
		condition := &Condition{Text: r.Redacted() + " holds", Requirements: []requires.Requirement{r}, Namespace: cmp.Or(s.Namespace, p.Namespace), OpenEnded: true}
		d := Dependency{Steps: p.meantBy(r, condition.Namespace, webhooks), Condition: condition, Why: names.ApplyAfter}
		if r.IsSet() || r.Selector != "" { // it may hold without any one of them
			p.preferred = append(p.preferred, preference{s, Dependency{Steps: d.Steps, Why: "it is part of " + r.Redacted()}})
			d.Steps = nil
		}
		s.After, s.uses = append(s.After, d), append(s.uses, d.Steps...)
	}
	return nil
}

// meantBy returns the objects of the manifest that a requirement is about.
func (p *planner) meantBy(r requires.Requirement, namespace string, webhooks []*webhook) (found []*Step) {
	target := kinds.TargetOf(r, namespace, gates.Settings{}).Object
	switch r.Kind {
	case requires.Absent, requires.Helm:
		return nil
	case requires.Namespace:
		return p.workloads[r.Name]
	case requires.RBAC:
		return distinct(p.account(target.Namespace, r.Name).steps)
	case requires.Secret:
		found = p.sourcesOfSecret(target.Namespace, r.Name)
	case requires.Service:
		found = p.serverAt(target.Namespace, r.Name).steps()
	case requires.Webhook:
		for _, w := range webhooks {
			named := w.configuration.Name == r.Name || slices.ContainsFunc(w.hooks, func(h hook) bool { return h.Name == r.Name })
			if named && (r.Webhook.Type == "" || strings.HasPrefix(w.configuration.plural, r.Webhook.Type)) {
				found = append(found, w.steps()...)
			}
		}
		return distinct(found)
	case requires.CRD:
		for _, crd := range p.byKind[definitionKind] {
			if strings.HasPrefix(crd.Name+".", strings.ToLower(r.Name)+".") {
				found = append(found, crd)
			}
		}
		return found
	default:
	}
	selector, _ := labels.Parse(r.Selector) // it was validated
	for _, kind := range p.kinds {
		if !p.byKind[kind][0].isOf(cmp.Or(r.Resource, target.Resource.GroupResource().String())) {
			continue
		}
		for _, s := range p.byKind[kind] {
			inNamespace := s.Namespace == target.Namespace || s.Namespace == "" || target.Namespace == ""
			if inNamespace && (s.Name == r.Name || (r.Name == "" || r.Name == requires.Every) && selector.Matches(s.labels)) {
				found = append(found, s)
			}
		}
	}
	return distinct(found)
}

// isOf takes RESOURCE[.VERSION][.GROUP] as a person types it.
func (s *Step) isOf(typed string) bool {
	name, group, _ := strings.Cut(strings.ToLower(typed), ".")
	kind := strings.ToLower(s.Kind)
	return (name == kind || name == cmp.Or(s.plural, kind+"s")) && (group == "" || group == s.Group || group == gates.JoinNonEmpty(".", s.Version, s.Group))
}
