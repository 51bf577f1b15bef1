package verdict

import (
	"strconv"
	"strings"

	"ready.io/readygate/internal/sanitize"
)

const (
	// maxBytes keeps a verdict well inside the limits of an annotation and of a condition's message.
	maxBytes = 24 << 10
	// A field has room for a hint that prints a whole grant; it shrinks when the whole would not fit.
	maxField  = 2048
	minField  = 32
	maxReason = 64
)

// Lines returns one line for each item, and its hint indented below it, with no final line end.
func Lines(items []Item) string {
	return LinesWithin(items, maxBytes)
}

// LinesWithin is Lines in at most limit bytes. Naming every blocker matters most,
// so it shortens fields first, then drops what is ready, and only then drops blockers.
func LinesWithin(items []Item, limit int) string {
	for width := maxField; width >= minField; width = width * 3 / 4 {
		if text := render(items, width); len(text) <= limit {
			return text
		}
	}
	if blockers := Blockers(items); len(blockers) > 0 {
		items = blockers
	}
	more := func(n int) string { return "# and " + strconv.Itoa(n) + " more" }
	var b strings.Builder
	for i, item := range items {
		text := item.format(minField) + "\n"
		if b.Len()+len(text)+len(more(len(items))) > limit {
			return sanitize.Clip(b.String()+more(len(items)-i), limit)
		}
		b.WriteString(text)
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func render(items []Item, width int) string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = item.format(width)
	}
	return strings.Join(lines, "\n")
}
