package requires

import (
	"slices"
	"strings"
)

// A URL may hold commas and semicolons, so it ends at one only if all the rest
// of the word is valid as requirements. That is found by trying.

// cutURL finds the separator that ends the URL at the cursor, and the kind that follows it.
func (p *parser) cutURL(s scanner) (separator scanner, next *kind) {
	if p.wholeURLs || closers(s.peek()) != "" {
		return s, nil
	}
	for length := 0; length <= maxURL && !isSpace(s.peek()); length++ {
		if !isSeparator(s.peek()) {
			s = s.next()
			continue
		}
		separator = s
		if s = s.pastSeparators(); p.endsWord(s) {
			word, _ := s.wordBefore(':')
			return separator, kindNamed(word)
		}
	}
	return s, nil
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
	if p.trials++; p.trials > 2*MaxRequirements {
		return true
	}
	rest = rest.pastBlanks()
	r, _, err := p.read(k, &rest)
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

// splitWarning quotes nothing of the URL: a query may hold a token.
func splitWarning(url string, separator scanner, next *kind) *Error {
	if !strings.ContainsAny(url, "?#") {
		return nil
	}
	escape := "%2C"
	if separator.peek() == ';' {
		escape = "%3B"
	}
	return errorAt(separator.position(), problem("the "+echo(string(separator.peek()))+" in this URL's query or fragment ends the URL, since "+
		string(next.name)+": follows; write "+escape+" to keep it in the URL"))
}

// wouldSplit reports whether a requirement with a URL, spelled without quotes, reads as several.
func wouldSplit(spelled string) bool {
	if !strings.ContainsFunc(spelled, isSeparator) {
		return false
	}
	s, _ := newScanner(spelled)
	_, next := (&parser{commandLine: true}).cutURL(s)
	return next != nil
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
