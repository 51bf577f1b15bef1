package requires

import (
	"strconv"
	"strings"
	"unicode/utf16"
)

// unbracket strips the brackets of a JSON array, a YAML flow list or a list as Helm prints one.
func (s *scanner) unbracket() (bool, *Error) {
	inner := *s
	inner.until(func(r rune) bool { return !isSpace(r) })
	if inner.peek() != '[' {
		return false, nil
	}
	last := len(inner.chars) - 1
	for isSpace(inner.chars[last].r) {
		last--
	}
	if inner.chars[last].r != ']' {
		return false, errorAt(inner.position(), problem(`this list does not end with "]"`))
	}
	*s = scanner{inner.chars[1:last], inner.chars[last].at}
	return true, nil
}

// jsonString consumes a JSON string and returns its content. It is not left to
// encoding/json, which forgets positions and would add to the size of the gate.
func (s *scanner) jsonString() (scanner, *Error) {
	open := s.position()
	var chars []char
	for *s = s.next(); s.peek() != '"'; {
		if isLineEnd(s.peek()) {
			return scanner{}, errorAt(open, problem("this quote is not closed on its line"))
		}
		c := s.chars[0]
		*s = s.next()
		if c.r == '\\' {
			var err error
			c.r, err = s.escape()
			if err != nil {
				return scanner{}, errorAt(c.at, err)
			}
		}
		chars = append(chars, c)
	}
	inner := scanner{chars, s.position()}
	*s = s.next()
	return inner, nil
}

// escape consumes what follows a backslash.
func (s *scanner) escape() (rune, error) {
	const errEscape = problem(`this is not a JSON escape; write a backslash as \\`)
	if i := strings.IndexRune(`"\/nrtf`, s.peek()); i >= 0 {
		*s = s.next()
		return rune("\"\\/\n\r\t\f"[i]), nil
	}
	r, ok := s.codeUnit()
	if ok && utf16.IsSurrogate(r) && s.peek() == '\\' {
		*s = s.next()
		var low rune
		low, ok = s.codeUnit()
		r = utf16.DecodeRune(r, low)
	}
	if !ok || utf16.IsSurrogate(r) {
		return 0, errEscape
	}
	return r, checkRune(r)
}

func (s *scanner) codeUnit() (rune, bool) {
	const length = len("u0000")
	if s.peek() != 'u' || len(s.chars) < length {
		return 0, false
	}
	digits := scanner{chars: s.chars[1:length]}
	s.chars = s.chars[length:]
	hex := digits.token()
	n, err := strconv.ParseUint(hex, 16, 16)
	return rune(n), err == nil && len(hex) == length-1
}
