package order

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/hooks"
	"ready.io/readygate/internal/manifest"
	"ready.io/readygate/pkg/gates"
)

// content is what the order reads of every object.
type content struct {
	labels      labels.Set
	annotations map[string]string
	// plural is empty, and scope unknown, for a kind that neither Kubernetes nor the manifest defines.
	plural string
	scope  scope
	// pods are the object's pod templates, or the pod itself.
	pods     []corev1.PodTemplateSpec
	requests []request
}

func kindOf(r gates.Resource) schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

func (id ID) is(resources ...gates.Resource) bool {
	return slices.ContainsFunc(resources, func(r gates.Resource) bool { return id.GroupKind == kindOf(r) })
}

// BuiltIn reports whether the object's kind is Kubernetes' own.
func (id ID) BuiltIn() bool { return gates.ClusterScoped(id.Group, "", id.Kind).BuiltIn() }

// decode takes a field of the wrong type as missing: judging an object is the API server's job.
func decode[T any](text []byte) (value T) {
	_ = json.Unmarshal(text, &value)
	return value
}

// read makes a step of each object that is to be applied.
func (p *planner) read(objects []manifest.Object) error {
	var all []*Step
	p.definitions = map[schema.GroupKind]*Step{}
	for _, o := range objects {
		metadata := decode[struct{ Metadata metav1.ObjectMeta }](o.JSON).Metadata
		kind := o.GroupVersionKind()
		s := &Step{ID: ID{kind.GroupKind(), metadata.Namespace, metadata.Name}, Version: kind.Version, JSON: o.JSON}
		s.labels, s.annotations = metadata.Labels, metadata.Annotations
		if hook := hooks.Read(s.annotations); hook.NeverDeployed() {
			p.note("left out: %s is a hook that no install runs (%s)", o, strings.Join(slices.Concat(hook.HelmEvents, hook.ArgoPhases), ", "))
			continue
		}
		if err := checkName(s.ID); err != nil {
			return fmt.Errorf("%s: %w", o, err)
		}
		if s.GroupKind == definitionKind {
			p.definitions[definitionOf(s).kind()] = s
		}
		all = append(all, s)
	}
	if len(all) == 0 {
		return errors.New("the input holds only hooks that no install runs")
	}

	p.byID = map[ID]*Step{}
	kinds := map[schema.GroupKind]kindFacts{}
	for _, s := range all {
		facts, known := kinds[s.GroupKind]
		if !known {
			facts = p.factsOf(s)
			kinds[s.GroupKind] = facts
		}
		s.plural, s.scope, s.Namespace = facts.plural, facts.scope, cmp.Or(s.Namespace, p.Namespace)
		if s.scope == clusterScoped {
			s.Namespace = ""
		}
		if p.byID[s.ID] != nil {
			p.note("%s is in the input more than once, and only the last is applied", s)
		}
		p.byID[s.ID] = s
	}
	p.steps = slices.SortedFunc(maps.Values(p.byID), func(a, b *Step) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})

	p.byKind, p.workloads = map[schema.GroupKind][]*Step{}, map[string][]*Step{}
	for _, s := range p.steps {
		if p.byKind[s.GroupKind] == nil {
			p.kinds = append(p.kinds, s.GroupKind)
		}
		p.byKind[s.GroupKind] = append(p.byKind[s.GroupKind], s)
		s.pods = podsOf(s)
		s.requests = p.requestsOf(s)
		if len(s.pods) > 0 {
			p.workloads[s.Namespace] = append(p.workloads[s.Namespace], s)
		}
	}
	return nil
}

func checkName(id ID) error {
	if id.Name == "" {
		return errors.New("an object with only generateName cannot be applied; give it a name, or use kubectl create")
	}
	for _, name := range []string{id.Name, id.Namespace} {
		if faults := rest.IsValidPathSegmentName(name); len(faults) > 0 {
			return fmt.Errorf("the name %q %s", name, faults[0])
		}
	}
	return nil
}

var replicationControllers = gates.Namespaced("", "replicationcontrollers", "ReplicationController")

func podsOf(s *Step) []corev1.PodTemplateSpec {
	if s.BuiltIn() && !s.is(gates.Workloads...) && !s.is(gates.Pods, gates.ReplicaSets, gates.CronJobs, replicationControllers) {
		return nil
	}
	return templatesIn(decode[any](s.JSON))
}

// templatesIn finds whatever has spec.containers, at any depth, since each operator has its own place for it.
func templatesIn(value any) (found []corev1.PodTemplateSpec) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = append(found, templatesIn(item)...)
		}
	case map[string]any:
		if spec, _ := value["spec"].(map[string]any); spec["containers"] != nil {
			text, _ := json.Marshal(value) // it came from JSON
			return []corev1.PodTemplateSpec{decode[corev1.PodTemplateSpec](text)}
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			found = append(found, templatesIn(value[key])...)
		}
	}
	return found
}
