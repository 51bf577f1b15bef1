package apply

import (
	"bytes"
	"encoding/base64"
	"slices"

	"k8s.io/apimachinery/pkg/util/json"

	"ready.io/readygate/internal/apply/order"
	"ready.io/readygate/pkg/gates"
)

type fields = map[string]any

// withoutPlaceholders leaves out what the cluster fills in. Sent again, it would conflict with the true value, or wipe it out.
func withoutPlaceholders(s *order.Step) []byte {
	var object fields
	if json.Unmarshal(s.JSON, &object) != nil {
		return s.JSON
	}
	// These come with an object that was saved from a cluster.
	for _, name := range []string{"resourceVersion", "uid", "managedFields"} {
		delete(at(object, "metadata"), name)
	}
	switch {
	case s.Group == gates.ClusterRoles.Group && object["aggregationRule"] != nil:
		delete(object, "rules")
	case s.Group == gates.CRDs.Group:
		dropBlankBundle(at(object, "spec", "conversion", "webhook", "clientConfig"))
	case s.Group == gates.APIServices.Group:
		dropBlankBundle(at(object, "spec"))
	case slices.ContainsFunc(gates.Webhooks, func(r gates.Resource) bool { return s.Group == r.Group && s.Kind == r.Kind }):
		hooks, _ := object["webhooks"].([]any)
		for _, hook := range hooks {
			dropBlankBundle(at(hook, "clientConfig"))
			if rules, isList := at(hook)["rules"].([]any); isList && len(rules) == 0 || at(hook)["rules"] == nil {
				delete(at(hook), "rules")
			}
		}
	}
	text, _ := json.Marshal(object) // it came from JSON
	return text
}

func dropBlankBundle(config fields) {
	text, _ := config["caBundle"].(string)
	if bundle, err := base64.StdEncoding.DecodeString(text); err == nil && len(bytes.TrimSpace(bundle)) == 0 {
		delete(config, "caBundle")
	}
}

// at returns nil if there is no mapping at the path.
func at(value any, path ...string) fields {
	found, _ := value.(fields)
	for _, name := range path {
		found, _ = found[name].(fields)
	}
	return found
}
