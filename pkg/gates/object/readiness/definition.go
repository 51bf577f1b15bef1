package readiness

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"

	"ready.io/readygate/pkg/gates"
)

// Definition is what one version of a CRD says of its objects' readiness.
type Definition struct {
	annotations    map[string]string
	declaresStatus bool
	isSchemaless   bool                // so it does not tell whether there will be a status
	statusFields   map[string]struct{} // empty if the schema leaves them open
	// The CRD's author chose to print these, so they are known to matter before there is a status.
	printedConditions []string
	printedFields     [][]string // paths below status
}

type column struct {
	Name     string `json:"name"`
	JSONPath string `json:"jsonPath"`
}

// DefinitionOf reads a CustomResourceDefinition. It skips nearly all of the schema, which can be a megabyte.
func DefinitionOf(crdJSON []byte, version string) (*Definition, error) {
	var crd struct {
		Metadata struct {
			Name        string            `json:"name"`
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
		Spec struct {
			Versions []struct {
				Name         string   `json:"name"`
				Columns      []column `json:"additionalPrinterColumns"`
				Subresources struct {
					Status *struct{} `json:"status"`
				} `json:"subresources"`
				Schema struct {
					Root struct {
						Open       bool `json:"x-kubernetes-preserve-unknown-fields"`
						Properties struct {
							Spec   *struct{}     `json:"spec"`
							Status *statusSchema `json:"status"`
						} `json:"properties"`
					} `json:"openAPIV3Schema"`
				} `json:"schema"`
			} `json:"versions"`
		} `json:"spec"`
	}
	if err := json.Unmarshal(crdJSON, &crd); err != nil {
		return nil, err
	}
	d := &Definition{annotations: crd.Metadata.Annotations}
	for _, v := range crd.Spec.Versions {
		if v.Name != version {
			continue
		}
		root := v.Schema.Root
		// The API server prunes a status that the schema does not allow.
		d.declaresStatus = v.Subresources.Status != nil && root.Open
		d.isSchemaless = root.Open && root.Properties.Spec == nil && root.Properties.Status == nil
		if schema := root.Properties.Status; schema != nil {
			// Scaffolding leaves many kinds a status with no fields, in which nothing can be stored.
			d.declaresStatus = schema.Open || schema.Values != nil || len(schema.Properties) > 0 || schema.Type != "object"
			d.statusFields = schema.Properties
		}
		for _, c := range v.Columns {
			d.addColumn(c)
		}
		return d, nil
	}
	return nil, fmt.Errorf("CRD %s has no version %s", gates.Quote(crd.Metadata.Name), version)
}

var (
	printedCondition = regexp.MustCompile(`^\.status\.conditions\[\s*\?\s*\(\s*@\.type\s*==\s*\\?["']([^"'\\]+)\\?["']\s*\)\s*\]\.status$`)
	printedField     = regexp.MustCompile(`^\.status(\.\w+)+$`)
)

func (d *Definition) addColumn(c column) {
	if found := printedCondition.FindStringSubmatch(c.JSONPath); found != nil {
		d.printedConditions = append(d.printedConditions, found[1])
		d.declaresStatus = true
	}
	title := wordsOf(c.Name)
	if printedField.MatchString(c.JSONPath) && len(title) == 1 && (isPhaseName(title) || hasAny(title, "ready", "healthy")) {
		d.printedFields = append(d.printedFields, strings.Split(c.JSONPath, ".")[2:])
		d.declaresStatus = true
	}
}

func (d *Definition) declaresField(name string) bool {
	if d == nil {
		return false
	}
	_, declared := d.statusFields[name]
	return declared
}

type statusSchema struct {
	Type       string              `json:"type"`
	Properties map[string]struct{} `json:"properties"`
	Values     any                 `json:"additionalProperties"`
	Open       bool                `json:"x-kubernetes-preserve-unknown-fields"`
}

// HasOwnRule reports whether judging the CRD's objects evaluates an expression from its annotations.
func (d *Definition) HasOwnRule() bool { return d != nil && HasOwnRule(d.annotations) }
