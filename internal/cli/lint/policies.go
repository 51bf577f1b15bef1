package lint

import (
	"encoding/json"
	"fmt"

	"sigs.k8s.io/yaml"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/internal/policy"
)

// placedPolicy is where a valid ReadyPolicy is written.
type placedPolicy struct {
	file, object, namespace string
	at                      position
}

// lintPolicy judges a ReadyPolicy as the webhook would.
func (l *linter) lintPolicy(o *object) {
	at := positionOf(o.fields.Get("kind"))
	if spec, found := o.fields.Find("spec"); found {
		at = positionOf(spec.Key)
	}
	var content struct {
		Spec any `json:"spec"`
	}
	o.fields.Decode(&content, "spec")
	var stored v1alpha1.ReadyPolicy
	text, _ := json.Marshal(content)
	err := yaml.UnmarshalStrict(text, &stored)
	if err == nil {
		_, err = policy.Compile(&stored)
	}
	if err != nil {
		l.add(at, Error, codePolicy, o, err.Error())
		return
	}
	l.policies = append(l.policies, placedPolicy{l.file, o.String(), o.namespace, at})
}

// reportIdlePolicies can tell only of a namespace whose manifest is among the input.
func (l *linter) reportIdlePolicies() {
	for _, p := range l.policies {
		if enabled, known := l.policiesEnabled[p.namespace]; known && !enabled {
			l.addIn(p.file, p.at, Warning, codePolicyIdle, p.object,
				fmt.Sprintf("it has no effect, since Namespace %s lacks the label %s: %s", p.namespace, policy.Label, policy.Enabled))
		}
	}
}
