// Package policy turns ReadyPolicies into a pod's annotations. It does no I/O.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/json"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/pkg/gates/kinds"
	"ready.io/readygate/pkg/requires"
)

// A namespace's policies act only if it has this label.
const (
	Label   = names.Prefix + "policies"
	Enabled = "enabled"
)

// sourcePrefix starts the comment that stands above the requirements which a policy has added to a pod.
const sourcePrefix = "# from ReadyPolicy "

// EnableHint is what to do about a namespace without the label.
func EnableHint(namespace string) string {
	return fmt.Sprintf("kubectl label namespace %s %s=%s", namespace, Label, Enabled)
}

// Policy is a valid ReadyPolicy.
type Policy struct {
	name     string
	selector labels.Selector
	Spec     requires.Spec
	settings map[string]string
}

// Compile checks a policy as its annotations would be checked. An error names the field.
func Compile(p *v1alpha1.ReadyPolicy) (Policy, error) {
	return compile(p, func(annotations map[string]string) (requires.Spec, error) {
		return requires.FromAnnotations(annotations, kinds.Validate)
	})
}

func compile(p *v1alpha1.ReadyPolicy, read func(annotations map[string]string) (requires.Spec, error)) (Policy, error) {
	if p.Spec.PodSelector == nil {
		return Policy{}, errors.New("spec.podSelector is missing; write {} for every pod of the namespace")
	}
	selector, err := metav1.LabelSelectorAsSelector(p.Spec.PodSelector)
	if err != nil {
		return Policy{}, fmt.Errorf("spec.podSelector: %w", err)
	}
	var lines []string
	for i, text := range p.Spec.Requires {
		spec, err := read(map[string]string{names.Requires: text})
		if cause, ok := errors.AsType[*requires.Error](err); ok {
			return Policy{}, fmt.Errorf("spec.requires[%d]: %s", i, cause.Message)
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
	set(names.OnTimeout, "onTimeout", p.Spec.OnTimeout)
	set(names.Mode, "mode", p.Spec.Mode)
	if p.Spec.Timeout != nil {
		set(names.Timeout, "timeout", p.Spec.Timeout.String())
	}
	if p.Spec.StableFor != nil {
		set(names.StableFor, "stableFor", p.Spec.StableFor.String())
	}
	spec, err := requires.FromAnnotations(labels.Merge(settings, labels.Set{names.Requires: strings.Join(lines, "\n")}))
	if cause, ok := errors.AsType[*requires.Error](err); ok {
		return Policy{}, fmt.Errorf("spec.%s: %s", fields[cause.Annotation], cause.Message)
	}
	return Policy{p.Name, selector, spec, settings}, nil
}

func spelled(list []requires.Requirement) (lines []string) {
	for _, r := range list {
		lines = append(lines, r.String())
	}
	return lines
}

// maxChosenBytes bounds the memory that one pod's admission takes, however many policies a tenant writes.
const maxChosenBytes = 1 << 20

// Selecting compiles the policies that choose a pod, in the order of their names, and keeps nothing of the others.
// list visits the JSON of each. One that is not valid refuses the pods that it may mean.
func Selecting(podLabels map[string]string, list func(each func(item []byte) error) error) (chosen []Policy, _ error) {
	size := 0
	err := list(func(item []byte) error {
		var stored v1alpha1.ReadyPolicy
		if err := json.Unmarshal(item, &stored); err != nil {
			return err
		}
		if selector, err := metav1.LabelSelectorAsSelector(stored.Spec.PodSelector); err == nil && !selector.Matches(labels.Set(podLabels)) {
			return nil
		}
		size += len(item)
		if size > maxChosenBytes {
			return fmt.Errorf("with ReadyPolicy %s, those that choose this pod have more than %d MiB; merge or shorten them", stored.Name, maxChosenBytes>>20)
		}
		p, err := compile(&stored, func(annotations map[string]string) (requires.Spec, error) {
			return requires.FromStored(annotations, nil, kinds.Validate)
		})
		if err != nil {
			return fmt.Errorf("ReadyPolicy %s: %w", stored.Name, err)
		}
		chosen = append(chosen, p)
		return nil
	})
	slices.SortFunc(chosen, func(a, b Policy) int { return cmp.Compare(a.name, b.name) })
	return chosen, err
}

// Merge returns a pod's annotations with the policies in them. Requirements add up; of a setting the pod's own wins,
// and then the first policy's. Merging again changes nothing.
func Merge(annotations map[string]string, policies []Policy) (map[string]string, error) {
	merged := map[string]string{}
	maps.Copy(merged, annotations)
	var have []string
	text, hasOwn := annotations[names.Requires]
	if hasOwn {
		own, err := requires.FromAnnotations(map[string]string{names.Requires: text})
		if err != nil {
			return nil, err
		}
		// Lines cannot follow a list in brackets, and would hide a fold from the parser.
		have = spelled(own.Requirements)
		if len(Sources(text)) == 0 || strings.HasPrefix(strings.TrimSpace(text), "[") {
			text = strings.Join(have, "\n")
		}
	}
	for _, p := range policies {
		if added := slices.DeleteFunc(spelled(p.Spec.Requirements), func(line string) bool { return slices.Contains(have, line) }); len(added) > 0 {
			have = append(have, added...)
			text = strings.TrimPrefix(text+"\n"+sourcePrefix+p.name+"\n"+strings.Join(added, "\n"), "\n")
			merged[names.Requires] = text
		}
		for key, value := range p.settings {
			if _, set := merged[key]; !set {
				merged[key] = value
			}
		}
	}
	return merged, nil
}

// Sources names the policies that have added to a pod's requirements.
func Sources(requirements string) (policies []string) {
	for line := range strings.Lines(requirements) {
		if name, found := strings.CutPrefix(line, sourcePrefix); found {
			policies = append(policies, strings.TrimSpace(name))
		}
	}
	return policies
}
