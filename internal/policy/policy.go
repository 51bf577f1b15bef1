// Package policy turns ReadyPolicies and ClusterReadyPolicies into a pod's annotations. It does no I/O.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/json"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/gates/kinds"
	"ready.io/readygate/pkg/requires"
)

// The kinds of policy.
const (
	Kind        = "ReadyPolicy"
	ClusterKind = "ClusterReadyPolicy"
)

// Object holds a policy of either kind. A ReadyPolicy has no namespace selector.
type Object = v1alpha1.ClusterReadyPolicy

// maxBytes bounds a policy that is being written. Larger ones that are stored are still read.
const maxBytes = 64 << 10

// Policy is what admission needs of one.
type Policy struct {
	Kind, Name string
	Spec       requires.Spec
	// Invalid is why a stored policy cannot be applied. It refuses the pods that it may mean.
	Invalid error

	pods, namespaces labels.Selector
	settings         map[string]string
}

func (p Policy) String() string { return p.Kind + " " + p.Name }

// ChoosesPod goes by the pod's labels alone.
func (p Policy) ChoosesPod(podLabels labels.Set) bool { return p.pods.Matches(podLabels) }

// ChoosesNamespace is always true of a ReadyPolicy.
func (p Policy) ChoosesNamespace(namespaceLabels labels.Set) bool {
	return p.namespaces.Matches(namespaceLabels)
}

// SinglesOut reports whether a ClusterReadyPolicy asks for something of a namespace, and this one has it.
// A selector that only excludes says nothing of what its author expects.
func (p Policy) SinglesOut(namespace string, namespaceLabels labels.Set) bool {
	return !p.ChoosesNamespace(nil) && p.ChoosesNamespace(labels.Merge(namespaceLabels, labels.Set{corev1.LabelMetadataName: namespace}))
}

// Size estimates the bytes that the policy holds in memory.
func (p Policy) Size() int {
	const fixed, eachRequirement = 2 << 10, 1 << 10
	text := fmt.Sprint(p.pods, p.namespaces, p.settings, spelled(p.Spec.Requirements))
	return fixed + eachRequirement*len(p.Spec.Requirements) + 4*len(text)
}

// Compile checks a policy that is being written, as its annotations would be checked. An error names the field.
func Compile(o Object) (Policy, error) {
	o.ManagedFields = nil // the API server's
	if text, _ := json.Marshal(o); len(text) > maxBytes {
		return Policy{}, fmt.Errorf("the policy has %d KiB with its annotations, and the limit is %d; shorten it, or split it into several", len(text)>>10, maxBytes>>10)
	}
	p := compile(&o, func(annotations map[string]string) (requires.Spec, error) {
		return requires.FromAnnotations(annotations, kinds.Validate)
	})
	return p, p.Invalid
}

// Stored reads a policy as the release that admitted it did.
func Stored(o Object) Policy {
	return compile(&o, func(annotations map[string]string) (requires.Spec, error) {
		return requires.FromStored(annotations, nil, kinds.Validate)
	})
}

type parser func(annotations map[string]string) (requires.Spec, error)

func compile(o *Object, read parser) Policy {
	p := Policy{Kind: o.Kind, Name: o.Name, namespaces: labels.Everything()}
	var inPods, inNamespaces, inSpec error
	p.pods, inPods = selector("podSelector", "pod of the namespace", o.Spec.PodSelector)
	if o.Kind == ClusterKind {
		p.namespaces, inNamespaces = selector("namespaceSelector", "namespace with the label "+names.Policies.String(), o.Spec.NamespaceSelector)
	}
	p.Spec, p.settings, inSpec = compileSpec(o.Spec.ReadyPolicySpec, read)
	if err := cmp.Or(inPods, inNamespaces, inSpec); err != nil {
		p.Invalid = errors.New(sanitize.Clip(err.Error(), 1<<10))
	}
	return p
}

// selector matches everything if it is not valid.
func selector(field, what string, written *metav1.LabelSelector) (labels.Selector, error) {
	if written == nil {
		return labels.Everything(), fmt.Errorf("spec.%s is missing; write {} for every %s", field, what)
	}
	parsed, err := metav1.LabelSelectorAsSelector(written)
	if err != nil {
		return labels.Everything(), fmt.Errorf("spec.%s: %w", field, err)
	}
	return parsed, nil
}

func compileSpec(written v1alpha1.ReadyPolicySpec, read parser) (requires.Spec, map[string]string, error) {
	var lines []string
	for i, text := range written.Requires {
		spec, err := read(map[string]string{names.Requires: text})
		if cause, ok := errors.AsType[*requires.Error](err); ok {
			return requires.Spec{}, nil, fmt.Errorf("spec.requires[%d]: %s", i, cause.Message)
		}
		lines = append(lines, spelled(spec.Requirements)...)
	}

	settings, fields := map[string]string{}, map[string]string{names.Requires: "requires"}
	set := func(key, field, value string) {
		fields[key] = field
		if value != "" {
			settings[key] = value
		}
	}
	set(names.OnTimeout, "onTimeout", written.OnTimeout)
	set(names.Mode, "mode", written.Mode)
	if written.Timeout != nil {
		set(names.Timeout, "timeout", written.Timeout.String())
	}
	if written.StableFor != nil {
		set(names.StableFor, "stableFor", written.StableFor.String())
	}
	spec, err := requires.FromAnnotations(labels.Merge(settings, labels.Set{names.Requires: strings.Join(lines, "\n")}))
	if cause, ok := errors.AsType[*requires.Error](err); ok {
		return requires.Spec{}, nil, fmt.Errorf("spec.%s: %s", fields[cause.Annotation], cause.Message)
	}
	return spec, settings, nil
}

func spelled(list []requires.Requirement) (lines []string) {
	for _, r := range list {
		lines = append(lines, r.String())
	}
	return lines
}
