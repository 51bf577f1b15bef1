package order

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

type scope int

const (
	unknownScope scope = iota
	namespaced
	clusterScoped
)

var definitionKind = schema.GroupKind{Group: gates.CRDs.Group, Kind: "CustomResourceDefinition"}

// definition is the spec of a CRD, without its schemas.
type definition struct {
	Group, Scope string
	Names        gates.CRDName
	Versions     []struct {
		Name            string
		Served, Storage bool
	}
	Conversion struct {
		Webhook struct {
			ClientConfig struct{ Service *admissionv1.ServiceReference }
		}
	}
}

func definitionOf(crd *Step) definition { return decode[struct{ Spec definition }](crd.JSON).Spec }

func (d definition) kind() schema.GroupKind {
	return schema.GroupKind{Group: d.Group, Kind: d.Names.Kind}
}

// kindFacts is what discovery will say of a kind, as far as that can be known beforehand.
type kindFacts struct {
	plural string
	scope  scope
}

func (p *planner) factsOf(s *Step) kindFacts {
	scopes := map[bool]scope{true: namespaced, false: clusterScoped}
	if crd := p.definitions[s.GroupKind]; crd != nil {
		d := definitionOf(crd)
		return kindFacts{d.Names.Plural, scopes[d.Scope != "Cluster"]}
	}
	if !s.BuiltIn() {
		return kindFacts{}
	}
	resource, _ := meta.UnsafeGuessKindToResource(s.WithVersion(s.Version)) // Kubernetes' own plurals are regular
	facts := kindFacts{plural: resource.Resource}
	// A kind has the same scope in every version, and kustomize's table is older than some versions.
	for _, version := range []string{"v1", "v1beta1"} {
		apiVersion, kind := s.WithVersion(version).ToAPIVersionAndKind()
		if isNamespaced, known := openapi.IsNamespaceScoped(yaml.TypeMeta{APIVersion: apiVersion, Kind: kind}); known {
			facts.scope = scopes[isNamespaced]
		}
	}
	if s.Group == gates.MutatingWebhooks.Group {
		facts.scope = clusterScoped
	}
	return facts
}

// followKind has a custom resource wait until its kind is served. All objects of a kind share the dependency in known.
func (p *planner) followKind(s *Step, known map[schema.GroupVersionKind]*Dependency) error {
	crd, kind := p.definitions[s.GroupKind], s.WithVersion(s.Version)
	if crd == nil && s.BuiltIn() {
		return nil
	}
	if known[kind] == nil {
		d, err := p.kindServed(kind, crd)
		if err != nil {
			return err
		}
		known[kind] = &d
	}
	s.After = append(s.After, *known[kind])
	s.uses = append(s.uses, known[kind].Steps...)
	return nil
}

func (p *planner) kindServed(kind schema.GroupVersionKind, crd *Step) (Dependency, error) {
	if crd == nil {
		text := fmt.Sprintf("the cluster serves %s in %s", kind.Kind, kind.GroupVersion())
		return Dependency{Condition: &Condition{Text: text, Served: kind, OpenEnded: true}, Why: "the manifest has no CRD for it"}, nil
	}
	d := definitionOf(crd)
	var served []string
	converts := false
	for _, version := range d.Versions {
		if version.Served {
			served = append(served, version.Name)
		}
		converts = converts || version.Name != kind.Version && (version.Served || version.Storage)
	}
	if !slices.Contains(served, kind.Version) {
		return Dependency{}, fmt.Errorf("%s does not serve version %s; change the apiVersion to one of %q", crd, kind.Version, served)
	}
	condition := &Condition{
		Text: fmt.Sprintf("CRD %s serves %s", crd.Name, kind.Version), Loaded: gates.CRDs.Ref("", crd.Name),
		Requirements: []requires.Requirement{{Kind: requires.CRD, Name: crd.Name, Version: kind.Version}},
	}
	steps := []*Step{crd}
	if service := d.Conversion.Webhook.ClientConfig.Service; service != nil && converts {
		converter := p.serverAt(service.Namespace, service.Name)
		steps = append(steps, converter.steps()...)
		condition.Requirements = append(converter.rolledOut(), condition.Requirements...)
	}
	return Dependency{Steps: steps, Condition: condition, Why: "its kind"}, nil
}
