package requires

import (
	"strings"
	"unicode"
)

var (
	commandTarget = target{usage: `"COMMAND"`, literal: true, parse: parseCommand, format: formatCommand}

	attemptTimeoutOption = option{name: "attempt-timeout", usage: "DURATION", set: setAttemptTimeout,
		format: func(r *Requirement) []string { return when(r.AttemptTimeout > 0, r.AttemptTimeout.String()) }}
)

const errUnquotedCommand = problem(`a command with arguments needs quotes, as in exec:"airflow db check-migrations"`)

// parseCommand splits at white space outside quotes. It refuses what only a shell would understand:
// handed to the program as arguments, "a && b" could pass without running b.
func parseCommand(r *Requirement, text string) error {
	s, _ := newScanner(text)
	for s = s.pastBlanks(); s.peek() != endOfText; s = s.pastBlanks() {
		var word strings.Builder
		for !isSpace(s.peek()) {
			if closers(s.peek()) != "" {
				inner, err := s.piece()
				if err != nil {
					return problem("a quote in the command is not closed")
				}
				word.WriteString(inner.until(isLineEnd))
				continue
			}
			bare := s.until(func(r rune) bool { return isSpace(r) || closers(r) != "" })
			if needsShell(bare) {
				return problem(`no shell runs the command, so write a variable as $(NAME); for pipes, "&&" or ";" name one, as in exec:"sh -c 'a && b'"`)
			}
			word.WriteString(bare)
		}
		r.Exec.Command = append(r.Exec.Command, word.String())
	}
	if len(r.Exec.Command) == 0 || strings.TrimFunc(r.Exec.Command[0], isSpace) == "" {
		return problem(`exec: has no command; write exec:"COMMAND"`)
	}
	if program := r.Exec.Command[0]; strings.Contains(program, "=") && !strings.HasPrefix(program, "/") {
		return problem("no shell runs the command, so it cannot start with NAME=VALUE; set the variable on the app's container")
	}
	return nil
}

func needsShell(bare string) bool {
	bare = withStandIns(bare)
	_, afterDollar, _ := strings.Cut(bare, "$")
	isVariable := strings.IndexFunc(afterDollar, func(r rune) bool { return r == '{' || r == '_' || unicode.IsLetter(r) }) == 0
	return isVariable || bare == "&" || bare == "!" || strings.Contains(bare, "&&") || strings.ContainsAny(bare, "|;<>`")
}

func formatCommand(r Requirement) string {
	words := make([]string, len(r.Exec.Command))
	for i, word := range r.Exec.Command {
		words[i] = word
		if !only(withStandIns(word), alphanumeric+"-_./:=,@+%") || strings.Contains(word, "$$") {
			words[i] = quoteWord(word)
		}
	}
	return quote(strings.Join(words, " "))
}

// quoteWord prefers single quotes, which leaves the double ones for the whole command.
func quoteWord(word string) string {
	return "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
}

func setAttemptTimeout(r *Requirement, value string) (err error) {
	r.AttemptTimeout, err = ParseDuration(value)
	if err == nil && r.AttemptTimeout == 0 {
		return problem("the time-out of an attempt must be more than 0; give a duration such as 2m")
	}
	return err
}

// continuesCommand reports whether more words follow a command that has no quotes.
func (k *kind) continuesCommand(s scanner) bool {
	s = s.pastBlanks()
	name, _ := s.wordBefore('=')
	return !s.atBreak() && k.options.named(name) == nil
}
