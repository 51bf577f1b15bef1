package policy

import (
	"maps"
	"slices"
	"strings"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/pkg/requires"
)

// sourcePrefix starts the comment that stands above the requirements which a policy has added to a pod.
const sourcePrefix = "# from "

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
			text = strings.TrimPrefix(text+"\n"+sourcePrefix+p.String()+"\n"+strings.Join(added, "\n"), "\n")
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

// Sources names the policies that have added to a pod's requirements, each with its kind.
func Sources(requirements string) (policies []string) {
	for line := range strings.Lines(requirements) {
		if source, found := sourceIn(line); found {
			policies = append(policies, source)
		}
	}
	return policies
}

// Added returns the requirements that policies have added to a pod's, in their canonical spelling.
func Added(requirements string) (added []string) {
	below := false
	for line := range strings.Lines(requirements) {
		if _, found := sourceIn(line); found {
			below = true
		} else if below {
			added = append(added, strings.TrimSpace(line))
		}
	}
	return added
}

func sourceIn(line string) (string, bool) {
	source, found := strings.CutPrefix(strings.TrimRight(line, " \r\n"), sourcePrefix)
	kind, _, _ := strings.Cut(source, " ")
	return source, found && (kind == Kind || kind == ClusterKind)
}
