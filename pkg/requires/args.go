package requires

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// ParseArgs reads requirements from a command line, where dryrun: and manifest: are allowed too.
// An argument may hold an option, a requirement or several. A value whose quotes
// the shell has removed (cel=a == b) stays one value. Any error is an *Error whose
// message names the argument.
func ParseArgs(args []string) ([]Requirement, error) {
	spec, err := FromArgs(args)
	return spec.Requirements, err
}

// FromArgs is ParseArgs with the warnings. A command line has no other part of a Spec.
func FromArgs(args []string) (Spec, error) {
	if size := len(strings.Join(args, " ")); size > maxBytes {
		return Spec{}, tooLong(size)
	}
	var all scanner
	for i, arg := range args {
		s, err := newScanner(requote(arg))
		if err != nil {
			err.Line = i + 1
			return Spec{}, inArgument(err)
		}
		// The line of a position holds the argument's number.
		for j, c := range s.chars {
			all.chars = append(all.chars, char{c.r, position{i + 1, j + 1}})
		}
		all.end = position{i + 1, len(s.chars) + 1}
		all.chars = append(all.chars, char{endOfArgument, all.end})
	}
	p := parser{commandLine: true}
	found, err := p.parse(all)
	if err != nil {
		return Spec{}, inArgument(err)
	}
	for i, warning := range p.warnings {
		p.warnings[i] = inArgument(warning)
	}
	return Spec{Requirements: found, Warnings: p.warnings}, nil
}

func inArgument(err *Error) *Error {
	if err.Line == 0 {
		return err
	}
	return &Error{Message: "argument " + strconv.Itoa(err.Line) + ": " + err.Message}
}

// requote puts back the quotes that a shell took from a value that needs them.
func requote(arg string) string {
	if name, value, found := strings.Cut(arg, "="); found && takesFreeText(name) && !isQuoted(value) {
		if strings.EqualFold(name, celOption.name) || strings.EqualFold(name, queryOption.name) {
			value = strings.Join(strings.FieldsFunc(value, isLineEnd), " ")
		}
		return name + "=" + quote(value)
	}
	if labels, found := strings.CutPrefix(arg, selectorOption.name+"="); found && only(labels, selectorChars) && strings.Contains(labels, "(") {
		return selectorOption.name + "=" + quote(labels)
	}
	name, text, _ := strings.Cut(arg, ":")
	k := kindNamed(name)
	if first, _ := utf8.DecodeRuneInString(strings.TrimSpace(text)); k != nil && k.name == Exec && text != "" && closers(first) == "" {
		return name + ":" + quote(text)
	}
	if k == nil || text == "" || isQuoted(text) || k.continuesIn(text) {
		return arg
	}
	if k.commandLineOnly || k.target.selects && only(text, selectorChars) && strings.ContainsAny(text, "(!=") && strings.Trim(text, ", ") == text {
		return name + ":" + quote(text)
	}
	return arg
}

func takesFreeText(name string) bool {
	for _, k := range kinds {
		if o := k.options.named(name); o != nil && o.shape == freeText {
			return true
		}
	}
	return false
}

func isQuoted(text string) bool {
	s, err := newScanner(text)
	if err != nil || closers(s.peek()) == "" {
		return false
	}
	_, err = s.quoted()
	return err == nil && s.peek() == endOfText
}

// continuesIn reports whether text holds more than a target: an option or another requirement.
func (k *kind) continuesIn(text string) bool {
	for i, word := range strings.FieldsFunc(text, endsToken) {
		option, _, isOption := strings.Cut(word, "=")
		name, _, isKind := strings.Cut(word, ":")
		if isOption && (k.mustBeOption(option) || i > 0 && k.options.named(option) != nil && strings.Contains(text, " "+word)) || i > 0 && isKind && kindNamed(name) != nil {
			return true
		}
	}
	return false
}
