package readiness

import (
	"maps"
	"slices"
	"strconv"
)

// fields is a part of an object whose schema is unknown, so that any of it may have any type.
type fields = map[string]any

func fieldsOf(value any) fields {
	f, _ := value.(fields)
	return f
}

func entriesOf(value any) (entries []fields) {
	list, _ := value.([]any)
	for _, entry := range list {
		entries = append(entries, fieldsOf(entry))
	}
	return entries
}

// at returns the value at a path, or nil.
func at(value any, path ...string) any {
	for _, name := range path {
		value = fieldsOf(value)[name]
	}
	return value
}

func namesOf(f fields) []string { return slices.Sorted(maps.Keys(f)) }

// isEmpty is true of null, and of text, a list or an object with nothing in it.
func isEmpty(value any) bool {
	switch v := value.(type) {
	case []any:
		return len(v) == 0
	case fields:
		return len(v) == 0
	}
	return text(value) == ""
}

// text returns a JSON scalar as text, and nothing for any other value.
func text(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case bool:
		return strconv.FormatBool(v)
	case int64:
		return strconv.FormatInt(v, 10)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return ""
}

// number also reads the strings that some controllers write.
func number(value any) (int64, bool) {
	n, err := strconv.ParseInt(text(value), 10, 64)
	return n, err == nil
}
