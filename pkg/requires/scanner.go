package requires

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	endOfText rune = -1
	// endOfArgument separates arguments: white space that also ends a comment or a quote.
	endOfArgument rune = -2
)

type position struct{ line, column int }

// char carries its position so that errors point right even inside an unescaped JSON string.
type char struct {
	r  rune
	at position
}

// scanner is a cursor. Looking ahead is done on a copy.
type scanner struct {
	chars []char
	end   position
}

func newScanner(text string) (scanner, *Error) {
	chars := make([]char, 0, len(text))
	at := position{1, 1}
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			return scanner{}, errorAt(at, problem("this is not valid UTF-8"))
		}
		if err := checkRune(r); err != nil {
			return scanner{}, errorAt(at, err)
		}
		chars = append(chars, char{r, at})
		at.column++
		if r == '\n' || r == '\r' && !strings.HasPrefix(text[i:], "\r\n") {
			at = position{at.line + 1, 1}
		}
	}
	return scanner{chars, at}, nil
}

func checkRune(r rune) error {
	if (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) && !unicode.IsSpace(r) {
		return problem("remove the invisible character " + strconv.QuoteRuneToASCII(r))
	}
	return nil
}

func isLineEnd(r rune) bool {
	return r == endOfText || strings.ContainsRune("\n\r\v\f\u0085\u2028\u2029", r)
}

// isBlank includes what comes along when text is copied from a web page or saved on Windows.
func isBlank(r rune) bool {
	return r == endOfArgument || r == '\ufeff' || r == '\u200b' || unicode.IsSpace(r) && !isLineEnd(r)
}

func isSpace(r rune) bool     { return isBlank(r) || isLineEnd(r) }
func isSeparator(r rune) bool { return r == ',' || r == ';' }
func endsToken(r rune) bool   { return isSpace(r) || isSeparator(r) }

// closers returns the characters that end a quote opened by r, or "" if r opens none.
func closers(r rune) string {
	switch r {
	case '"', '\'':
		return string(r)
	case '“', '”', '„':
		return "“”"
	case '‘', '’':
		return "‘’"
	}
	return ""
}

func (s scanner) peek() rune {
	if len(s.chars) == 0 {
		return endOfText
	}
	return s.chars[0].r
}

func (s scanner) position() position {
	if len(s.chars) == 0 {
		return s.end
	}
	return s.chars[0].at
}

// next returns the cursor one character on.
func (s scanner) next() scanner {
	if len(s.chars) > 0 {
		s.chars = s.chars[1:]
	}
	return s
}

func (s scanner) pastBlanks() scanner {
	for isBlank(s.peek()) {
		s = s.next()
	}
	return s
}

// until consumes and returns the text before the first character that stop accepts.
func (s *scanner) until(stop func(rune) bool) string {
	var b strings.Builder
	for ; s.peek() != endOfText && !stop(s.peek()); *s = s.next() {
		b.WriteRune(s.peek())
	}
	return b.String()
}

func (s *scanner) token() string { return s.until(endsToken) }

// word consumes what could be the name of a kind or an option.
func (s *scanner) word() string {
	return s.until(func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_+", r)
	})
}

// wordBefore returns the word at the cursor if mark follows it, and the cursor past the mark.
func (s scanner) wordBefore(mark rune) (string, scanner) {
	word := s.word()
	s = s.pastBlanks()
	if s.peek() != mark {
		return "", s
	}
	return word, s.next()
}

func (s scanner) atKind() bool {
	word, rest := s.wordBefore(':')
	k := kindNamed(word)
	rest = rest.pastBlanks()
	return k != nil && k.mayStart(string([]rune{rest.peek(), rest.next().peek()}))
}

func (s scanner) atBullet() bool {
	return s.peek() == '-' && isSpace(s.next().peek())
}

// atBreak reports whether nothing at the cursor could continue a requirement.
func (s scanner) atBreak() bool {
	r := s.peek()
	return isLineEnd(r) || isSeparator(r) || r == '#' || s.atBullet()
}

// piece consumes one pair of quotes and returns what is between them.
func (s *scanner) piece() (scanner, *Error) {
	open := *s
	inner := s.next()
	for *s = inner; !strings.ContainsRune(closers(open.peek()), s.peek()); *s = s.next() {
		if isLineEnd(s.peek()) || s.peek() == endOfArgument {
			return scanner{}, errorAt(open.position(), problem("this quote is not closed on its line"))
		}
	}
	inner = scanner{inner.chars[:len(inner.chars)-len(s.chars)], s.position()}
	*s = s.next()
	return inner, nil
}

// quoted consumes a quoted value. Pieces in alternating quotes join, so a value can hold both.
func (s *scanner) quoted() (string, *Error) {
	var b strings.Builder
	for last := ""; closers(s.peek()) != "" && closers(s.peek()) != last; {
		last = closers(s.peek())
		inner, err := s.piece()
		if err != nil {
			return "", err
		}
		b.WriteString(inner.until(isLineEnd))
	}
	if !endsToken(s.peek()) {
		return "", errorAt(s.position(), problem(`text follows the closing quote; quotes have no escapes, so use the other kind of quote inside, as in cel="a == 'b'"`))
	}
	return b.String(), nil
}
