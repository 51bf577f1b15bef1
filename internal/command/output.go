package command

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"ready.io/readygate/internal/sanitize"
)

const (
	shownLines = 3
	maxLine    = 400
	// minSecret spares values such as "1" and "true", which are in any text.
	minSecret = 6
)

// passwordWithin finds a password in a URL or a connection string, which a program may print by itself.
var passwordWithin = regexp.MustCompile(`(?i)://[^:/@\s]*:(\S+)@|(?:password|pwd|secret|token)=([^&;\s]+)`)

func hideValues(text string, environment, secrets []string) string {
	standIns := map[string]string{}
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		value = strings.TrimSpace(value)
		for _, part := range secretParts(value) {
			standIns[part] = cmp.Or(standIns[part], "(part of $("+name+"))")
		}
		if len(value) >= minSecret || value != "" && slices.Contains(secrets, name) {
			standIns[value] = "$(" + name + ")"
		}
	}
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(standIns), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		pairs = append(pairs, value, standIns[value])
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func secretParts(value string) []string {
	parts := strings.Split(value, "\n")
	for _, match := range passwordWithin.FindAllStringSubmatch(value, -1) {
		password := match[1] + match[2]
		decoded, _ := url.PathUnescape(password)
		parts = append(parts, password, decoded)
	}
	return slices.DeleteFunc(parts, func(part string) bool { return len(strings.TrimSpace(part)) < minSecret })
}

var namesAnError = regexp.MustCompile(`(?i)(error|exception|fatal|panic)[^\s/]*:|^error`)

// lastWords passes over what only continues a line, such as a stack's frames and the caret under a syntax error.
// The last line that names an error is shown however much follows it.
func lastWords(output string) string {
	lines := strings.FieldsFunc(output, func(r rune) bool { return r == '\n' || r == '\r' })
	var shown []string
	hasError := false
	for _, line := range slices.Backward(lines) {
		isError := !hasError && namesAnError.MatchString(line)
		standsAlone := !strings.ContainsAny(line[:1], " \t") && strings.ContainsFunc(line, unicode.IsLetter)
		if isError || standsAlone && len(shown) < shownLines {
			shown = slices.Insert(shown, 0, shorten(line))
			hasError = hasError || isError
		}
	}
	if len(shown) == 0 && len(lines) > 0 {
		return shorten(lines[len(lines)-1])
	}
	return strings.Join(shown, " | ")
}

func shorten(line string) string {
	return sanitize.Clip(sanitize.Line(strings.TrimSpace(line)), maxLine)
}
