// Package sanitize makes text from users and clusters fit for logs, events and terminals.
package sanitize

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const ellipsis = "..."

// Line returns s as one line that is safe to show. Control, bidirectional and
// invalid characters become Go escapes, and passwords in URLs are hidden.
// Applying it twice changes nothing more.
func Line(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			b.WriteString(s[:size])
		} else {
			quoted := strconv.QuoteToASCII(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return Redact(b.String())
}

// Clip shortens s to at most limit bytes, between characters, and marks the cut.
// Call Line first: a URL that was cut short no longer shows where its password is.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	if limit <= len(ellipsis) {
		return ellipsis[:max(limit, 0)]
	}
	end := limit - len(ellipsis)
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + ellipsis
}

// Count writes a number with its noun, as in "1 pod" and "2 pods".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// Few is how many items FirstFew shows.
const Few = 3

// FirstFew joins a few items, and counts the rest.
func FirstFew(items []string, separator string) string {
	if len(items) <= Few {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:Few], separator), separator, len(items)-Few)
}
