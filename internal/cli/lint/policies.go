package lint

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/yaml"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/policy"
)

// placedPolicy is a valid policy, and where it is written.
type placedPolicy struct {
	policy.Policy
	file, object, namespace string
	at                      position
}

// lintPolicy judges a policy of either kind as the webhook would.
func (l *linter) lintPolicy(o *object) {
	at := positionOf(o.fields.Get("kind"))
	if spec, found := o.fields.Find("spec"); found {
		at = positionOf(spec.Key)
	}
	var content struct {
		Spec any `json:"spec"`
	}
	o.fields.Decode(&content, "spec")
	var written policy.Object
	text, _ := json.Marshal(content)
	if err := yaml.UnmarshalStrict(text, &written); err != nil {
		l.add(at, Error, codePolicy, o, err.Error())
		return
	}
	written.Kind, written.Annotations = o.kind, o.fields.Child("metadata").Child("annotations").Strings()
	switch p, err := policy.Compile(written); {
	case o.kind == policy.Kind && written.Spec.NamespaceSelector != nil:
		l.add(at, Error, codePolicy, o, "a ReadyPolicy has no spec.namespaceSelector; remove it, or write a ClusterReadyPolicy")
	case err != nil:
		l.add(at, Error, codePolicy, o, err.Error())
	default:
		l.policies = append(l.policies, placedPolicy{p, l.file, o.String(), o.namespace, at})
	}
}

// reportIdlePolicies can tell only of a namespace whose manifest is among the input.
func (l *linter) reportIdlePolicies() {
	for _, p := range l.policies {
		for _, namespace := range slices.Sorted(maps.Keys(l.namespaceLabels)) {
			labels := l.namespaceLabels[namespace]
			if (p.Kind == policy.Kind && p.namespace == namespace || p.SinglesOut(namespace, labels)) && !names.Policies.In(labels) {
				l.addIn(p.file, p.at, Warning, codePolicyIdle, p.object,
					fmt.Sprintf("it has no effect in Namespace %s, which lacks the label %s: %s", namespace, names.Policies.Key, names.Policies.Value))
			}
		}
	}
}

// lintNamespaceLabels finds those that are written where, or as, they do nothing.
func (l *linter) lintNamespaceLabels(o *object) {
	metadata := o.fields.Child("metadata")
	for _, label := range names.NamespaceLabels {
		if e, found := metadata.Child("annotations").Find(label.Key); found && o.is("Namespace") {
			l.add(positionOf(e.Key), Error, codeNamespaceLabel, o, label.Key+" has no effect as an annotation; move it to labels")
		}
		switch e, found := metadata.Child("labels").Find(label.Key); {
		case !found:
		case !o.is("Namespace"):
			l.add(positionOf(e.Key), Warning, codeNamespaceLabel, o, label.Key+" has an effect only on a Namespace")
		case label.IsMistaken(e.Value.Value), e.Value.ShortTag() != "!!str":
			l.add(positionOf(e.Value), Error, codeNamespaceLabel, o, fmt.Sprintf("to turn it on, write %s: %q", label.Key, label.Value))
		}
	}
}
