package jobrun

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// tree is decoded JSON. A custom workload has no Go type.
type tree = map[string]any

// generatedKeys are what controllers, and kubectl rollout restart, add to a template without changing what it runs.
var generatedKeys = []string{
	"pod-template-hash", "rollouts-pod-template-hash", "kubectl.kubernetes.io/restartedAt",
	batchv1.ControllerUidLabel, batchv1.JobNameLabel, "controller-uid", "job-name",
}

// Template returns the object's pod template. For a kind that has none it returns the spec, without the number of replicas.
func (o *Object) Template() map[string]any { return o.templateWithout(nil) }

func (o *Object) templateWithout(edits []metav1.ManagedFieldsEntry) tree {
	if o.Data != nil {
		return o.Data.Template()
	}
	var spec tree
	_ = json.Unmarshal(o.Spec, &spec)
	for _, edit := range edits {
		var fields tree
		_ = json.Unmarshal(edit.FieldsV1.GetRawBytes(), &fields)
		removeFields(spec, child(fields, "f:spec"))
	}
	if job := child(child(spec, "jobTemplate"), "spec"); job != nil {
		spec = job
	}
	template := child(spec, "template")
	if template == nil {
		delete(spec, "replicas")
		return spec
	}
	delete(template, "$patch")
	for _, key := range generatedKeys {
		delete(child(child(template, "metadata"), "labels"), key)
		delete(child(child(template, "metadata"), "annotations"), key)
	}
	return template
}

func child(parent tree, key string) tree {
	found, _ := parent[key].(tree)
	return found
}

// removeFields deletes the leaves that a manager's fieldsV1 names.
func removeFields(value any, fields tree) {
	for path := range fields {
		below := child(fields, path)
		kind, name, _ := strings.Cut(path, ":")
		object, _ := value.(tree)
		items, _ := value.([]any)
		switch {
		case kind == "f" && len(below) == 0:
			delete(object, name)
		case kind == "f":
			removeFields(object[name], below)
		case kind == "k":
			removeFields(itemWithKey(items, name), below)
		}
	}
}

func itemWithKey(items []any, keyJSON string) tree {
	var key tree
	_ = json.Unmarshal([]byte(keyJSON), &key)
	for _, item := range items {
		object, _ := item.(tree)
		has := tree{}
		for field := range key {
			has[field] = object[field]
		}
		if maps.EqualFunc(has, key, func(a, b any) bool { return fmt.Sprint(a) == fmt.Sprint(b) }) {
			return object
		}
	}
	return nil
}

// digest ignores nulls and empty collections, which copies of one template spell differently.
func digest(template tree) string {
	text, _ := json.Marshal(pruned(template))
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

func pruned(value any) any {
	switch value := value.(type) {
	case tree:
		kept := tree{}
		for key, field := range value {
			if rest := pruned(field); rest != nil {
				kept[key] = rest
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return kept
	case []any:
		var kept []any
		for _, item := range value {
			if rest := pruned(item); rest != nil {
				kept = append(kept, rest)
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return kept
	}
	return value
}
