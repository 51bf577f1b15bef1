package lint

import (
	"encoding/json"

	"go.yaml.in/yaml/v3"
)

type entry struct {
	key, value *yaml.Node
	// repeated is set if the same mapping has this key earlier too.
	repeated bool
}

// mapping is a YAML mapping with its aliases and merge keys resolved.
type mapping []entry

func resolve(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// asMapping returns n's entries, or none if it is anything but a mapping.
func asMapping(n *yaml.Node) (m mapping) {
	if n = resolve(n); n == nil || n.Kind != yaml.MappingNode {
		return nil
	}
	index := map[string]int{}
	var merged []*yaml.Node
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := resolve(n.Content[i]), resolve(n.Content[i+1])
		switch at, repeated := index[key.Value]; {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case repeated:
			m[at] = entry{key, value, true}
		default:
			index[key.Value], m = len(m), append(m, entry{key, value, false})
		}
	}
	for _, base := range merged {
		for _, e := range asMapping(base) {
			if _, overridden := index[e.key.Value]; !overridden {
				index[e.key.Value], m = len(m), append(m, e)
			}
		}
	}
	return m
}

func (m mapping) find(key string) (entry, bool) {
	for _, e := range m {
		if e.key.Value == key {
			return e, true
		}
	}
	return entry{}, false
}

func (m mapping) get(key string) *yaml.Node {
	e, _ := m.find(key)
	return e.value
}

func (m mapping) child(key string) mapping { return asMapping(m.get(key)) }

func (m mapping) text(key string) string { return scalarText(m.get(key)) }

func (m mapping) hasList(key string) bool {
	n := m.get(key)
	return n != nil && n.Kind == yaml.SequenceNode
}

func (m mapping) strings() map[string]string {
	result := make(map[string]string, len(m))
	for _, e := range m {
		result[e.key.Value] = scalarText(e.value)
	}
	return result
}

func scalarText(n *yaml.Node) string {
	if n == nil || n.Kind != yaml.ScalarNode || n.ShortTag() == "!!null" {
		return ""
	}
	return n.Value
}

// decode fills the named fields of an API type as far as it can. A field of the
// wrong type stays empty: judging the rest of a manifest is the API server's job.
func (m mapping) decode(into any, fields ...string) {
	for _, field := range fields {
		if n := m.get(field); n != nil {
			if data, err := json.Marshal(map[string]any{field: plainValue(n)}); err == nil {
				_ = json.Unmarshal(data, into)
			}
		}
	}
}

func plainValue(n *yaml.Node) any {
	switch n = resolve(n); n.Kind {
	case yaml.MappingNode:
		object := map[string]any{}
		for _, e := range asMapping(n) {
			object[e.key.Value] = plainValue(e.value)
		}
		return object
	case yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			list[i] = plainValue(item)
		}
		return list
	default:
		var value any
		if n.Decode(&value) != nil {
			return nil
		}
		return value
	}
}
