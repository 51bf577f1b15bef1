package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// value is a key of values.yaml: a group of further values, or a setting.
type value struct {
	name, path  string
	description string
	defaultYAML string
	schema      schema
	children    []value
}

func parseValues(source []byte) ([]value, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(source, &document); err != nil {
		return nil, err
	}
	if len(document.Content) != 1 || document.Content[0].Kind != yaml.MappingNode {
		return nil, errors.New("the top level must be a map")
	}
	return parseGroup(document.Content[0], "")
}

func parseGroup(mapping *yaml.Node, prefix string) ([]value, error) {
	var values []value
	for pair := range slices.Chunk(mapping.Content, 2) {
		v, err := parseValue(pair[0], pair[1], prefix)
		if err != nil {
			return nil, err
		}
		values = append(values, v)
	}
	return values, nil
}

var jsonTypes = map[string]string{"!!str": "string", "!!int": "integer", "!!bool": "boolean", "!!seq": "array", "!!map": "object"}

func parseValue(key, node *yaml.Node, prefix string) (value, error) {
	v := value{name: key.Value, path: prefix + key.Value}
	invalid := func(problem any) (value, error) { return v, fmt.Errorf("line %d: %s: %v", key.Line, v.path, problem) }
	jsonType, known := jsonTypes[node.Tag]
	if !known {
		return invalid("the default must be a string, integer, boolean, list or map")
	}
	v.schema.Type = types{jsonType}

	var prose []string
	for line := range strings.Lines(key.HeadComment) {
		line = strings.TrimSpace(strings.TrimPrefix(line, "#"))
		if marker, isMarker := strings.CutPrefix(line, "+"); !isMarker {
			prose = append(prose, line)
		} else if err := v.schema.constrain(marker); err != nil {
			return invalid(err)
		}
	}
	v.description = strings.TrimSpace(strings.Join(prose, " "))

	isClosedMap := node.Kind == yaml.MappingNode && v.schema.AdditionalProperties == nil
	switch {
	case isClosedMap && len(node.Content) == 0:
		return invalid("an empty map needs a +values marker")
	case isClosedMap:
		var err error
		v.children, err = parseGroup(node, v.path+".")
		return v, err
	case node.Kind == yaml.SequenceNode && v.schema.Items == nil:
		return invalid("a list needs an +items marker")
	case v.description == "":
		return invalid("it needs a comment that describes it")
	}
	oneLine := *node
	oneLine.Style |= yaml.FlowStyle
	text, err := yaml.Marshal(&oneLine)
	v.defaultYAML = strings.TrimSpace(string(text))
	return v, err
}
