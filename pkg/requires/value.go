package requires

import (
	"slices"
	"strings"
)

// shape says where an unquoted target or option value ends.
type shape int

const (
	oneToken     shape = iota // at white space, a comma or a semicolon
	hostAndPort               // the same, but spaces may surround a colon
	commaList                 // items that commas join
	nameOrLabels              // a token, or a commaList if it has "=" in it
	permission                // a commaList, a colon and a token
	freeText                  // at white space, or at a separator that something of ours follows
	wholeURL                  // at white space, unless cutURL ends it sooner
)

func (k *kind) readValue(s *scanner, sh shape) (text string, quoted bool, err *Error) {
	if closers(s.peek()) != "" {
		text, err = s.quoted()
		return text, true, err
	}
	switch sh {
	case oneToken:
		text = s.token()
	case hostAndPort:
		text = s.acrossColon(s.token())
	case commaList:
		text = k.moreItems(s, s.token())
	case nameOrLabels:
		text = k.moreLabels(s)
		if text == "" {
			text = s.token()
		}
	case permission:
		text = k.readPermission(s)
	case freeText:
		text = k.readFreeText(s)
	case wholeURL:
		text = s.url()
	}
	return text, false, nil
}

// acrossColon continues text over one colon that has spaces around it.
func (s *scanner) acrossColon(text string) string {
	if rest := s.pastBlanks(); rest.peek() == ':' {
		*s = rest
		text += s.token()
	}
	if rest := s.pastBlanks(); strings.HasSuffix(text, ":") && !rest.atBreak() {
		*s = rest
		text += s.token()
	}
	return text
}

// pastComma returns the cursor at the item after a comma, unless the list ends here.
func (k *kind) pastComma(s scanner) (scanner, bool) {
	s = s.pastBlanks()
	if s.peek() != ',' {
		return s, false
	}
	s = s.next().pastBlanks()
	name, _ := s.wordBefore('=')
	return s, !s.atBreak() && !s.atKind() && closers(s.peek()) == "" && !k.mustBeOption(name)
}

// mustBeOption reports whether NAME= cannot be a label.
func (k *kind) mustBeOption(name string) bool {
	return k.endsFreeText(name) || !k.target.selects && k.options.named(name) != nil
}

// endsFreeText reports whether NAME= after a comma is one of the kind's options.
func (k *kind) endsFreeText(name string) bool {
	o := k.options.named(name)
	return o != nil && !slices.Contains(k.textAfterComma, o.name)
}

func (k *kind) moreItems(s *scanner, first string) string {
	items := []string{first}
	for {
		rest, more := k.pastComma(*s)
		// No item has a colon, so WORD: is a misspelt kind, and is better reported as one.
		if word, _ := rest.wordBefore(':'); !more || word != "" {
			return strings.Join(items, ",")
		}
		*s = rest
		items = append(items, s.token())
	}
}

// moreLabels consumes a selector. It returns "" and stays put if there is none.
func (k *kind) moreLabels(s *scanner) string {
	rest := *s
	text := k.moreItems(&rest, rest.token())
	if !strings.Contains(text, "=") {
		return ""
	}
	*s = rest
	return text
}

func (k *kind) readPermission(s *scanner) string {
	items := []string{s.token()}
	for last := items[0]; !strings.Contains(last, ":") || isWholeVerb(last); last = items[len(items)-1] {
		rest, more := k.pastComma(*s)
		if !more {
			break
		}
		*s = rest
		items = append(items, s.token())
	}
	return s.acrossColon(strings.Join(items, ","))
}

func (k *kind) readFreeText(s *scanner) string {
	var b strings.Builder
	for {
		b.WriteString(s.token())
		if !isSeparator(s.peek()) {
			return b.String()
		}
		rest := s.next()
		name, _ := rest.wordBefore('=')
		word, _ := rest.wordBefore(':')
		if endsToken(rest.peek()) || rest.atKind() && !kindNamed(word).isSet || k.endsFreeText(name) {
			return b.String()
		}
		b.WriteRune(s.peek())
		*s = rest
	}
}

// url consumes a URL. Separators at its very end belong to the list around it.
func (s *scanner) url() string {
	start := *s
	whole := s.until(isSpace)
	text := strings.TrimRightFunc(whole, isSeparator)
	s.chars = start.chars[len(start.chars)-len(s.chars)-(len(whole)-len(text)):]
	return text
}
