package requires

import "strings"

const hiddenByComment = `as happens when YAML joins lines; start the value with "|" in place of ">", or remove the comment`

// comment consumes one. YAML's ">" joins lines, so a comment can silently turn off the requirements that follow it.
// Text that may well be the comment's own, such as "# replaces crd:old" on a line of several, gets only a warning.
func (p *parser) comment(s *scanner) *Error {
	rest := s.next()
	s.until(func(r rune) bool { return isLineEnd(r) || r == endOfArgument })
	if p.commandLine {
		return nil
	}
	var warning *Error
	previous := ""
	for words := rest.upTo(*s).pastBlanks(); words.peek() != endOfText; words = words.pastBlanks() {
		start := words.position()
		word := words.until(isSpace)
		k := kindStarting(word)
		isFirst, isReference := previous == "", strings.EqualFold(previous, "see")
		// Stored text may have a requirement in quotes, or after a second "#".
		mayBeStored := p.stored && (previous == "#" || strings.IndexAny(word, `"'`) == 0)
		switch {
		case k == nil, isReference && k.name.TakesURL(), isFirst && !p.oneLine:
		case p.oneLine && !isFirst && !isReference && !k.isSet && !mayBeStored:
			return errorAt(start, problem("a comment hides this requirement, "+hiddenByComment))
		case warning == nil:
			warning = errorAt(start, problem("a comment may hide this requirement, "+hiddenByComment))
			warning.InComment = true
		}
		if word != "-" {
			previous = word
		}
	}
	if warning != nil {
		p.warnings = append(p.warnings, warning)
	}
	return nil
}

// kindStarting returns the kind of the requirement that a word looks like, or nil.
func kindStarting(word string) *kind {
	name, target, _ := strings.Cut(strings.TrimLeft(word, `"'`), ":")
	if k := kindNamed(name); k != nil && target != "" && k.mayStart(target) {
		return k
	}
	return nil
}
