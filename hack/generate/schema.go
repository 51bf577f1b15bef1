package main

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// schema is the part of JSON Schema that the values need.
type schema struct {
	Dialect              string            `json:"$schema,omitempty"`
	Description          string            `json:"description,omitempty"`
	Type                 types             `json:"type"`
	Enum                 []string          `json:"enum,omitempty"`
	Pattern              string            `json:"pattern,omitempty"`
	Minimum              *int              `json:"minimum,omitempty"`
	Maximum              *int              `json:"maximum,omitempty"`
	Items                *schema           `json:"items,omitempty"`
	AdditionalProperties any               `json:"additionalProperties,omitempty"` // false, or a schema
	Properties           map[string]schema `json:"properties,omitempty"`
}

type types []string

func (t types) MarshalJSON() ([]byte, error) {
	if len(t) == 1 {
		return json.Marshal(t[0])
	}
	return json.Marshal([]string(t))
}

func (s *schema) constrain(marker string) (err error) {
	name, argument, _ := strings.Cut(marker, "=")
	list := strings.Split(argument, ",")
	switch name {
	case "type":
		s.Type = list
	case "enum":
		s.Enum = list
	case "pattern":
		s.Pattern = argument
	case "items":
		s.Items = &schema{Type: list}
	case "values":
		s.AdditionalProperties = schema{Type: list}
	case "minimum":
		s.Minimum = new(int)
		*s.Minimum, err = strconv.Atoi(argument)
	case "maximum":
		s.Maximum = new(int)
		*s.Maximum, err = strconv.Atoi(argument)
	default:
		err = fmt.Errorf("unknown marker +%s; use type, enum, pattern, items, values, minimum or maximum", name)
	}
	return err
}

func groupSchema(values []value) schema {
	group := schema{Type: types{"object"}, AdditionalProperties: false, Properties: map[string]schema{}}
	for _, v := range values {
		s := v.schema
		if v.children != nil {
			s = groupSchema(v.children)
		}
		s.Description = v.description
		group.Properties[v.name] = s
	}
	return group
}

func schemaJSON(values []value) ([]byte, error) {
	root := groupSchema(values)
	root.Dialect = "http://json-schema.org/draft-07/schema#"
	root.Properties["global"] = schema{Type: types{"object"}, Description: "Unused; some tools pass it to every chart."}
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}
