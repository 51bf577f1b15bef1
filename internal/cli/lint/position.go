package lint

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// position counts lines and characters from 1.
type position struct{ line, column int }

func (p position) after(r rune) position {
	if r == '\n' {
		return position{p.line + 1, 1}
	}
	return position{p.line, p.column + 1}
}

func positionOf(n *yaml.Node) position { return position{n.Line, n.Column} }

// offsetOf returns the byte of text at a position, or the end of its line or of the text.
func offsetOf(text string, p position) int {
	at := position{1, 1}
	for i, r := range text {
		if at == p || at.line == p.line && r == '\n' {
			return i
		}
		at = at.after(r)
	}
	return len(text)
}

// source is a file's text, in which parts of scalars are located.
type source struct {
	name, text string
	lineStarts []int
	// The last look-up is a head start for the next: minified JSON is one long line.
	last       position
	lastOffset int
}

func (s *source) from(p position) string {
	if s.lineStarts == nil {
		start := 0
		for line := range strings.Lines(s.text) {
			s.lineStarts = append(s.lineStarts, start)
			start += len(line)
		}
	}
	if p.line < 1 || p.line > len(s.lineStarts) {
		return ""
	}
	if s.last.line != p.line || s.last.column > p.column {
		s.last, s.lastOffset = position{p.line, 1}, s.lineStarts[p.line-1]
	}
	s.lastOffset += offsetOf(s.text[s.lastOffset:], position{1, 1 + p.column - s.last.column})
	s.last = p
	return s.text[s.lastOffset:]
}

// locate returns where in the file a byte of a scalar's value is written.
//
// Indentation and folding change only white space, so the value's nth visible
// character is the nth one written, whatever the scalar's style.
func (s *source) locate(n *yaml.Node, offset int) position {
	visibleBefore := 0
	for _, r := range n.Value[:offset] {
		if !unicode.IsSpace(r) {
			visibleBefore++
		}
	}
	if strings.TrimSpace(n.Value[offset:]) == "" {
		if visibleBefore == 0 {
			return positionOf(n)
		}
		visibleBefore--
	}
	c := cursor{rest: s.from(positionOf(n)), at: positionOf(n)}
	c.skipOpening(n.Style)
	for c.rest != "" {
		r, width := nextRune(c.rest, n.Style)
		if !unicode.IsSpace(r) {
			if visibleBefore == 0 {
				return c.at
			}
			visibleBefore--
		}
		c.skip(width)
	}
	return positionOf(n)
}

type cursor struct {
	rest string
	at   position
}

func (c *cursor) skip(bytes int) {
	for _, r := range c.rest[:bytes] {
		c.at = c.at.after(r)
	}
	c.rest = c.rest[bytes:]
}

func (c *cursor) skipTo(characters string) {
	if i := strings.IndexAny(c.rest, characters); i >= 0 {
		c.skip(i)
	} else {
		c.skip(len(c.rest))
	}
}

// skipOpening passes a scalar's anchor and tag, then its quote or block header.
func (c *cursor) skipOpening(style yaml.Style) {
	for strings.HasPrefix(c.rest, "&") || strings.HasPrefix(c.rest, "!") {
		c.skipTo(" \t\n")
		c.skip(len(c.rest) - len(strings.TrimLeft(c.rest, " \t\n")))
	}
	switch {
	case style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		c.skipTo("\n")
	case style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 && c.rest != "":
		c.skip(1)
	}
}

var hexDigitsAfter = map[byte]int{'x': 2, 'u': 4, 'U': 8}

// nextRune reads one character of a scalar, and how many bytes spell it. For an
// escape it only tells rightly whether that stands for white space.
func nextRune(text string, style yaml.Style) (rune, int) {
	if style&yaml.SingleQuotedStyle != 0 && strings.HasPrefix(text, "''") {
		return '\'', 2
	}
	if style&yaml.DoubleQuotedStyle == 0 || len(text) < 2 || text[0] != '\\' {
		return utf8.DecodeRuneInString(text)
	}
	if strings.IndexByte("ntrvfNLP_ \t\n", text[1]) >= 0 {
		return ' ', 2
	}
	width := min(2+hexDigitsAfter[text[1]], len(text))
	code, err := strconv.ParseInt(text[2:width], 16, 32)
	if err != nil {
		return '\\', width
	}
	if utf16.IsSurrogate(rune(code)) && strings.HasPrefix(text[width:], `\u`) {
		width = min(2*width, len(text))
	}
	return rune(code), width
}
