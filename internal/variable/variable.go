// Package variable finds and fills in references to environment variables, which are written $(NAME) as in a pod spec.
package variable

import (
	"regexp"
	"slices"
)

const escape = "$$("

var reference = regexp.MustCompile(`\$\$\(|\$\([-._a-zA-Z][-._a-zA-Z0-9]*\)`)

// Expand replaces each reference with its value, and "$$(" with "$(". What a value brings is not expanded again.
func Expand(text string, value func(name string) string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == escape {
			return "$("
		}
		return value(match[len("$(") : len(match)-len(")")])
	})
}

// Names lists the variables that text refers to, each once.
func Names(text string) (names []string) {
	Expand(text, func(name string) string {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		return ""
	})
	return names
}

// In reports whether text refers to any variable.
func In(text string) bool { return len(Names(text)) > 0 }

// Cut splits text after the reference that it starts with.
func Cut(text string) (name, rest string, found bool) {
	at := reference.FindStringIndex(text)
	if at == nil || at[0] != 0 || text[:at[1]] == escape {
		return "", text, false
	}
	return text[len("$(") : at[1]-len(")")], text[at[1]:], true
}

// Is reports whether text is one reference and nothing else.
func Is(text string) bool {
	_, rest, found := Cut(text)
	return found && rest == ""
}
