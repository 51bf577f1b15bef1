package requires

import (
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A URL may hold commas and semicolons, so it ends at one only if all the rest
// of the word is valid as requirements. That is found by trying.

// cutURL finds the separator that ends the URL at the cursor.
func (p *parser) cutURL(s scanner) (separator scanner, found bool) {
	if p.wholeURLs || closers(s.peek()) != "" {
		return s, false
	}
	for length := 0; length <= maxURL && !isSpace(s.peek()); length++ {
		if !isSeparator(s.peek()) {
			s = s.next()
			continue
		}
		separator, s = s, s.pastSeparators()
		if p.endsWord(s) {
			return separator, true
		}
	}
	return s, false
}

// endsWord reports whether valid requirements lead from the cursor to white space.
func (p *parser) endsWord(s scanner) bool {
	word, rest := s.wordBefore(':')
	k := kindNamed(word)
	if !s.atKind() || k.commandLineOnly && !p.commandLine {
		return false
	}
	// Without this, each URL in a word would double the time.
	if valid, known := p.tried[s.position()]; known {
		return valid
	}
	// Text with so many is split unseen, and so checked as usual: nothing is lost, and admission stays quick.
	p.trials++
	if p.trials > 2*MaxRequirements {
		return true
	}
	rest = rest.pastBlanks()
	r, err := p.read(k.asStored(), &rest) // so that new and stored text are cut at the same places
	valid := err == nil && (k.check == nil || k.check(r) == nil)
	if valid && !slices.ContainsFunc(s.upTo(rest).chars, func(c char) bool { return isSpace(c.r) }) {
		rest = rest.pastSeparators()
		valid = isSpace(rest.peek()) || p.endsWord(rest)
	}
	if p.tried == nil {
		p.tried = map[position]bool{}
	}
	p.tried[s.position()] = valid
	return valid
}

// checkURLEnd looks at a URL that was read from start to end. What looks like a requirement or an option in its path
// is refused, since it would not be checked. A query may well hold such text, so there it gets a warning, as does a
// query that was cut short. Nothing of the URL is quoted: it may hold a token.
func (p *parser) checkURLEnd(k *kind, start, end scanner) *Error {
	if closers(start.peek()) != "" {
		return nil
	}
	afterURL := start.upTo(end)
	text := afterURL.until(isSpace)
	s := scanner{chars: start.chars[:utf8.RuneCountInString(text)]}
	if s.peek() == '/' {
		s = s.next().next()
	}
	s.until(func(r rune) bool { return strings.ContainsRune("/?#", r) })
	for inQuery := false; s.peek() != endOfText; s = s.next() {
		inQuery = inQuery || s.peek() == '?' || s.peek() == '#'
		if !isSeparator(s.peek()) {
			continue
		}
		word, _ := s.next().wordBefore(':')
		name, _ := s.next().wordBefore('=')
		isOption := s.peek() == ',' && k.options.named(name) != nil
		message := "what follows this " + echo(string(s.peek())) + " is not a valid requirement, so it is part of the URL; " +
			"put a space before it to see what is wrong, or " + escapeAdvice(s.peek())
		switch {
		case !inQuery && (isOption || strings.IndexFunc(word, unicode.IsLetter) == 0):
			return errorAt(s.position(), problem(message))
		case isOption || nearestKind(word) != nil:
			p.warnings = append(p.warnings, errorAt(s.position(), problem(message)))
			return nil
		}
	}
	if separator, wasCut := p.cutURL(start); wasCut && strings.ContainsAny(text, "?#") {
		word, _ := separator.pastSeparators().wordBefore(':')
		p.warnings = append(p.warnings, errorAt(separator.position(), problem("the "+echo(string(separator.peek()))+
			" in this URL's query or fragment ends the URL, since "+string(kindNamed(word).name)+": follows; "+escapeAdvice(separator.peek()))))
	}
	return nil
}

func escapeAdvice(separator rune) string {
	return "write " + url.QueryEscape(string(separator)) + " to keep it in the URL"
}

// urlNeedsQuotes reports whether a requirement with a URL, spelled without quotes, reads as several or is refused.
func urlNeedsQuotes(spelled string) bool {
	if !strings.ContainsFunc(spelled, isSeparator) {
		return false
	}
	s, _ := newScanner(spelled)
	word, target := s.wordBefore(':')
	p := &parser{commandLine: true}
	_, wasCut := p.cutURL(s)
	return wasCut || p.checkURLEnd(kindNamed(word), target, scanner{}) != nil
}

func (s scanner) pastSeparators() scanner {
	for isSeparator(s.peek()) {
		s = s.next()
	}
	return s
}

// upTo returns the text between the cursor and a later one.
func (s scanner) upTo(later scanner) scanner {
	return scanner{s.chars[:len(s.chars)-len(later.chars)], later.position()}
}
