package applied

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
)

// object is decoded JSON. Any kind may be compared, so there is no type to decode it into.
type object = map[string]any

// decode returns nil for anything but an object.
func decode(text []byte) object {
	var decoded any
	_ = json.Unmarshal(text, &decoded)
	return as[object](decoded)
}

// as returns the zero value for a value of another type, so that a walk through JSON ends in nil and not in a panic.
func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}

func nameOf(item any) string { return as[string](as[object](item)["name"]) }

func metadataOf(o object, field string) object { return as[object](as[object](o["metadata"])[field]) }

// step enters a field, or else the item of a list that has this name.
type step struct{ field, name string }

func (s step) in(value any) any {
	for _, item := range as[[]any](value) {
		if s.name != "" && nameOf(item) == s.name {
			return item
		}
	}
	return as[object](value)[s.field]
}

type path []step

// in returns the value at the path, or nil.
func (p path) in(value any) any {
	for _, s := range p {
		value = s.in(value)
	}
	return value
}

func (p path) parent() path { return p[:max(len(p)-1, 0)] }

func (p path) last() string {
	if len(p) == 0 {
		return ""
	}
	return p[len(p)-1].field
}

func (p path) String() string {
	var text strings.Builder
	for _, s := range p {
		if s.name != "" {
			text.WriteString("[" + s.name + "]")
		} else {
			text.WriteString("." + s.field)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}
