package requires

import (
	"slices"
	"strconv"
	"strings"
)

// MaxRequirements is how many may be written, whatever they stand for.
const MaxRequirements = 64

const maxBytes = 16 << 10

// Parse reads the value of ready.io/requires. It drops duplicates and keeps the
// order. Any error is an *Error.
func Parse(text string) ([]Requirement, error) {
	return new(parser).requirementsOf(text)
}

func (p *parser) requirementsOf(text string) ([]Requirement, error) {
	found, err := p.parseAnnotation(text)
	if err != nil {
		return nil, err
	}
	return found, nil
}

func (p *parser) parseAnnotation(text string) ([]Requirement, *Error) {
	if len(text) > maxBytes {
		return nil, tooLong(len(text))
	}
	s, err := newScanner(text)
	if err != nil {
		return nil, err
	}
	p.oneLine = !strings.ContainsFunc(strings.TrimSpace(text), isLineEnd)
	return p.parse(s)
}

func tooLong(size int) *Error {
	return &Error{Message: "the requirements take " + strconv.Itoa(size) + " bytes; the limit is 16 KiB"}
}

type parser struct {
	commandLine bool
	// stored and wholeURLs are explained in stored.go.
	stored, wholeURLs bool
	// oneLine is set for text on one line, which YAML may have made out of several.
	oneLine  bool
	validate []func(Requirement) error

	found    []Requirement
	spelled  []string // found, as strings
	previous *kind
	secretOn int // the line of the last password, header or body that is written out
	warnings []*Error
	tried    map[position]bool // the answers of endsWord
	trials   int
}

func (p *parser) parse(s scanner) ([]Requirement, *Error) {
	bracketed, err := s.unbracket()
	if err == nil {
		err = p.list(s, bracketed)
	}
	if err != nil {
		if s.splitsPassword(position{err.Line, err.Column}) {
			err.Message = `this is not valid, and is not shown because it may hold a password; percent-encode the punctuation in the password of a URL`
		}
		return nil, err
	}
	if len(p.found) == 0 {
		return nil, &Error{Message: "no requirement is given; write KIND:TARGET, such as service:db"}
	}
	return p.found, nil
}

// list reads requirements and all that may stand between them.
func (p *parser) list(s scanner, bracketed bool) *Error {
	afterSeparator := false
	for s.peek() != endOfText {
		var err *Error
		switch r := s.peek(); {
		case endsToken(r) || s.atBullet():
			afterSeparator = isSeparator(r) || afterSeparator && isBlank(r)
			s = s.next()
		case r == '#':
			err = p.comment(&s)
		case closers(r) != "":
			err = p.quotedItem(&s, bracketed)
		case !s.skipNull():
			err = p.requirement(&s, afterSeparator)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// skipNull consumes an empty list item as toJson and toYaml print it.
func (s *scanner) skipNull() bool {
	rest := *s
	if rest.word() != "null" || !endsToken(rest.peek()) {
		return false
	}
	*s = rest
	return true
}

func (p *parser) quotedItem(s *scanner, bracketed bool) *Error {
	read := s.piece
	if bracketed && s.peek() == '"' {
		read = s.jsonString
	}
	inner, err := read()
	if err != nil {
		return err
	}
	return p.list(inner, false)
}

func (p *parser) requirement(s *scanner, afterSeparator bool) *Error {
	start := s.position()
	word, rest := s.wordBefore(':')
	k := kindNamed(word)
	if k == nil {
		return errorAt(start, p.notARequirement(*s, afterSeparator))
	}
	if k.commandLineOnly && !p.commandLine {
		instead := map[Kind]string{DryRun: "webhook:NAME", Manifest: "helm:NAME, namespace:NAME, or the requirements that `kubectl ready wait --print` lists"}[k.name]
		return errorAt(start, problem(string(k.name)+": uses your own files and credentials, so it works only with `kubectl ready wait`; in a pod, use "+instead))
	}
	if p.stored {
		k = k.asStored()
	}
	*s, p.previous = rest.pastBlanks(), k
	target := *s
	r, err := p.read(k, s)
	if err == nil && k.target.shape == wholeURL && !p.stored {
		err = p.checkURLEnd(k, target, *s)
	}
	if err != nil {
		return err
	}
	if err := p.add(k, r); err != nil {
		return errorAt(start, err)
	}
	if r.hasSecretOption() {
		p.secretOn = s.position().line
	}
	return nil
}

// read consumes a target and its options.
func (p *parser) read(k *kind, s *scanner) (r Requirement, err *Error) {
	r.Kind = k.name
	if k.target.shape == wholeURL {
		if separator, found := p.cutURL(*s); found {
			url := s.upTo(separator)
			*s = separator
			err = k.readTarget(&url, &r)
			return r, err
		}
	}
	err = k.readTarget(s, &r)
	if err == nil {
		err = k.readOptions(s, &r)
	}
	return r, err
}

func (p *parser) add(k *kind, r Requirement) error {
	if k.check != nil {
		if err := k.check(r); err != nil {
			return err
		}
	}
	spelled := r.String()
	if slices.Contains(p.spelled, spelled) {
		return nil
	}
	if len(p.found) == MaxRequirements {
		return problem("too many requirements; the limit is " + strconv.Itoa(MaxRequirements))
	}
	for _, validate := range p.validate {
		if err := validate(r); err != nil {
			return err
		}
	}
	p.found, p.spelled = append(p.found, r), append(p.spelled, spelled)
	return nil
}

func (k *kind) readTarget(s *scanner, r *Requirement) *Error {
	start := s.position()
	switch name, _ := s.wordBefore('='); {
	case k.mustBeOption(name) && k.target.selects:
		return errorAt(start, problem(k.noTarget().Error()+quoteTheLabel))
	case k.mustBeOption(name), s.atBreak():
		return errorAt(start, k.noTarget())
	}
	text, quoted, err := k.readValue(s, k.target.shape)
	if err != nil {
		return err
	}
	if k.name == Exec && !quoted && k.continuesCommand(*s) {
		return errorAt(start, errUnquotedCommand)
	}
	if k.namesSubject(*s) {
		if err := setSubject(r, text); err != nil {
			return errorAt(start, err)
		}
	} else if err := k.setTarget(r, text, quoted); err != nil {
		// A template that left the target empty makes the next requirement look like one.
		if word, rest, found := strings.Cut(text, ":"); found && kindNamed(word) != nil && !isPortNumber(rest) && k.target.shape != wholeURL && !strings.HasPrefix(rest, "//") {
			err = k.noTarget()
		}
		return errorAt(start, err)
	}
	return nil
}

// readOptions stops at the first thing that is not NAME=, and leaves that to list.
func (k *kind) readOptions(s *scanner, r *Requirement) *Error {
	var seen []string
	for {
		*s = s.pastBlanks()
		start := s.position()
		name, rest := s.wordBefore('=')
		if name == "" {
			return nil
		}
		o := k.options.named(name)
		if o == nil && (isWrittenOut(r.Login.Password) || isWrittenOut(r.HTTP.Body)) {
			return errorAt(start, errAfterSecret)
		}
		if o == nil {
			return errorAt(start, k.unknownOption(name, rest.token(), *r))
		}
		if !o.repeatable && slices.Contains(seen, o.name) {
			return errorAt(start, problem(o.name+"= is given twice; keep one"))
		}
		*s, seen = rest, append(seen, o.name)
		if err := k.readOption(s, o, r); err != nil {
			return err
		}
	}
}

func (k *kind) readOption(s *scanner, o *option, r *Requirement) *Error {
	start := s.position()
	var value string
	if !endsToken(s.peek()) {
		text, _, err := k.readValue(s, o.shape)
		if err != nil {
			return err
		}
		value = text
	}
	if strings.TrimFunc(value, isSpace) == "" {
		return errorAt(start, problem(o.name+`= has no value; write `+o.name+"="+o.usage+`, with no space after "="`))
	}
	err := o.set(r, value)
	if err == nil {
		err = checkNoVerbIsAKind(r.RBAC.Can)
	}
	if err != nil {
		return errorAt(start, problem(o.name+"=: "+err.Error()))
	}
	return nil
}
