package api

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/pkg/gates"
)

// A validating hook sees only objects that are valid, so a stub needs whatever its kind cannot do without.
const (
	sampleContainers = `"containers":[{"name":"app","image":"` + stubName + `"}]`
	sampleWorkload   = `{"selector":{"matchLabels":{"app":"` + stubName + `"}},` +
		`"template":{"metadata":{"labels":{"app":"` + stubName + `"}},"spec":{` + sampleContainers + `}}}`
	// maxSampleSize bounds the strings and lists that a schema can demand.
	maxSampleSize = 8
)

var builtInSpecs = map[schema.GroupResource]string{
	gates.Pods.GroupResource():         `{` + sampleContainers + `}`,
	gates.Services.GroupResource():     `{"ports":[{"port":80}]}`,
	gates.Deployments.GroupResource():  sampleWorkload,
	gates.StatefulSets.GroupResource(): sampleWorkload,
	gates.DaemonSets.GroupResource():   sampleWorkload,
	gates.Jobs.GroupResource():         `{"template":{"spec":{"restartPolicy":"Never",` + sampleContainers + `}}}`,

	{Group: "networking.k8s.io", Resource: "ingresses"}: `{"defaultBackend":{"service":{"name":"` + stubName + `","port":{"number":80}}}}`,
}

// openAPISchema is as much of a CRD's schema as it takes to fill in its required fields.
type openAPISchema struct {
	Type       string                   `json:"type"`
	Required   []string                 `json:"required"`
	Properties map[string]openAPISchema `json:"properties"`
	Items      *openAPISchema           `json:"items"`
	Default    json.RawMessage          `json:"default"`
	Enum       []json.RawMessage        `json:"enum"`
	Minimum    float64                  `json:"minimum"`
	MinLength  int                      `json:"minLength"`
	MinItems   int                      `json:"minItems"`
}

// sampleResource returns the required fields of a custom resource, and none for any other.
func (c check) sampleResource(ctx context.Context, resource gates.Resource) map[string]any {
	var crd struct {
		Spec struct {
			Versions []struct {
				Name   string `json:"name"`
				Schema struct {
					OpenAPI openAPISchema `json:"openAPIV3Schema"`
				} `json:"schema"`
			} `json:"versions"`
		} `json:"spec"`
	}
	if strings.Contains(resource.Group, ".") {
		_, _ = gates.Get(ctx, c.reader, gates.CRDs.Ref("", resource.GroupResource().String()), &crd)
	}
	for _, version := range crd.Spec.Versions {
		if version.Name == resource.Version {
			return version.Schema.OpenAPI.requiredFields()
		}
	}
	return map[string]any{}
}

func (s openAPISchema) requiredFields() map[string]any {
	fields := map[string]any{}
	for _, name := range s.Required {
		fields[name] = s.Properties[name].sample()
	}
	return fields
}

// sample may still break a pattern or a validation rule. The stub is then turned away, and proves nothing.
func (s openAPISchema) sample() any {
	switch {
	case s.Default != nil:
		return s.Default
	case len(s.Enum) > 0:
		return s.Enum[0]
	case s.Type == "object":
		return s.requiredFields()
	case s.Type == "array" && s.Items != nil && s.MinItems > 0:
		return slices.Repeat([]any{s.Items.sample()}, min(s.MinItems, maxSampleSize))
	case s.Type == "array":
		return []any{}
	case s.Type == "string":
		return strings.Repeat("x", min(max(s.MinLength, 1), maxSampleSize))
	case s.Type == "boolean":
		return false
	}
	return max(math.Ceil(s.Minimum), 1)
}
