package applied

import (
	"fmt"
	"slices"
	"strconv"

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

// fields has an object's values by their paths, such as .spec.containers[app].image.
// A list of plain values, such as args, is one text. What is written as null or as empty is nil.
type fields map[string]any

func fieldsOf(o object) fields {
	f := fields{}
	f.add("", o)
	return f
}

func (f fields) add(path string, value any) {
	switch value := value.(type) {
	case object:
		f[path] = nil
		for name, below := range value {
			if path != "" || name != "status" {
				f.add(path+"."+name, below)
			}
		}
	case []any:
		f[path] = nil
		if slices.ContainsFunc(value, func(item any) bool { return as[object](item) == nil }) {
			f[path] = fmt.Sprintf("%#v", value)
			return
		}
		for i, key := range itemKeys(value) {
			f.add(path+key, value[i])
		}
	default:
		f[path] = value
	}
}

// itemKeys names items, so that they are found wherever a webhook inserts its own. Those with no name are counted.
func itemKeys(items []any) []string {
	keys, seen := make([]string, len(items)), map[string]int{}
	for i, item := range items {
		name := as[string](as[object](item)["name"])
		keys[i] = "[" + name + "]"
		if name == "" || seen[name] > 0 {
			keys[i] = "[" + name + "#" + strconv.Itoa(seen[name]) + "]"
		}
		seen[name]++
	}
	return keys
}
