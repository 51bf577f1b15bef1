package manifest

import (
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// Entry is a key of a mapping, and its value.
type Entry struct {
	Key, Value *yaml.Node
	// Repeated is set if the same mapping has this key earlier too.
	Repeated bool
}

// Mapping is a YAML mapping with its merge keys resolved. Unlike a decoded map, it knows where its keys are.
type Mapping []Entry

// AsMapping returns n's entries, or none if it is anything but a mapping.
func AsMapping(n *yaml.Node) (m Mapping) {
	if n == nil || n.Kind != yaml.MappingNode {
		return nil
	}
	index := map[string]int{}
	var merged []*yaml.Node
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		switch at, repeated := index[key.Value]; {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge" && value.Kind == yaml.MappingNode:
			merged = append(merged, value)
		case repeated:
			m[at] = Entry{key, value, true}
		default:
			index[key.Value], m = len(m), append(m, Entry{key, value, false})
		}
	}
	for _, base := range merged {
		for _, e := range AsMapping(base) {
			if _, overridden := index[e.Key.Value]; !overridden {
				index[e.Key.Value], m = len(m), append(m, e)
			}
		}
	}
	return m
}

// Find returns the entry of a key.
func (m Mapping) Find(key string) (Entry, bool) {
	for _, e := range m {
		if e.Key.Value == key {
			return e, true
		}
	}
	return Entry{}, false
}

// Get returns a key's value, or nil.
func (m Mapping) Get(key string) *yaml.Node {
	e, _ := m.Find(key)
	return e.Value
}

// Child returns the mapping under a key.
func (m Mapping) Child(key string) Mapping { return AsMapping(m.Get(key)) }

// Text returns the scalar under a key as it is written, or "".
func (m Mapping) Text(key string) string { return scalarText(m.Get(key)) }

// HasList reports whether a key's value is a sequence.
func (m Mapping) HasList(key string) bool {
	n := m.Get(key)
	return n != nil && n.Kind == yaml.SequenceNode
}

// Strings returns the Text of every key.
func (m Mapping) Strings() map[string]string {
	result := make(map[string]string, len(m))
	for _, e := range m {
		result[e.Key.Value] = scalarText(e.Value)
	}
	return result
}

// Decode fills the named fields of an API type as far as it can. A field of the
// wrong type stays empty: judging the rest of a manifest is the API server's job.
func (m Mapping) Decode(into any, fields ...string) {
	for _, field := range fields {
		if n := m.Get(field); n != nil {
			if data, err := json.Marshal(map[string]any{field: plainValue(n)}); err == nil {
				_ = json.Unmarshal(data, into)
			}
		}
	}
}

func isNull(n *yaml.Node) bool { return n == nil || n.ShortTag() == "!!null" }

func scalarText(n *yaml.Node) string {
	if isNull(n) {
		return ""
	}
	return n.Value
}

// plainValue reads n as kubectl does, by YAML 1.1: an unquoted yes or off is a boolean, and a date stays as written.
func plainValue(n *yaml.Node) any {
	switch n.Kind {
	case yaml.MappingNode:
		object := map[string]any{}
		for _, e := range AsMapping(n) {
			object[fmt.Sprint(plainValue(e.Key))] = plainValue(e.Value)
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
		var boolean bool
		if n.ShortTag() == "!!str" && n.Style == 0 && n.Decode(&boolean) == nil {
			return boolean
		}
		if n.ShortTag() == "!!timestamp" || n.Decode(&value) != nil {
			return n.Value
		}
		return value
	}
}
