package requires

import (
	"strconv"
	"strings"

	"ready.io/readygate/internal/sanitize"
)

// Error says what is wrong with an annotation or argument, and where. Its text
// is one short line, free of control characters and of passwords from URLs.
type Error struct {
	// Annotation is the key at fault, if the text came from one.
	Annotation string
	// Line and Column count from 1 within the value, in characters. They are 0 if there is no position.
	Line, Column int
	Message      string
	// InComment is set on a warning about a comment, which is harmless if YAML has joined no lines.
	InComment bool
}

func (e *Error) Error() string {
	text := e.Message
	if e.Line > 0 {
		text = "line " + strconv.Itoa(e.Line) + ", column " + strconv.Itoa(e.Column) + ": " + text
	}
	if e.Annotation != "" {
		text = e.Annotation + ": " + text
	}
	return text
}

// problem is an error that has no position yet.
type problem string

func (p problem) Error() string { return string(p) }

const (
	maxMessage = 600
	maxEcho    = 80
)

func errorAt(at position, err error) *Error {
	return &Error{Line: at.line, Column: at.column, Message: sanitize.Clip(sanitize.Line(err.Error()), maxMessage)}
}

// echo quotes the user's text in a message. It hides what may be a password even where the URL's scheme is missing.
func echo(s string) string {
	if colon, at := strings.IndexByte(s, ':'), strings.LastIndexByte(s, '@'); 0 <= colon && colon < at {
		s = s[:colon] + ":xxxxx" + s[at:]
	}
	return `"` + sanitize.Clip(sanitize.Line(s), maxEcho) + `"`
}

// splitsPassword reports whether the word at the given position has a comma or
// semicolon before its "@". The token that echo saw then had no "@" to go by.
func (s scanner) splitsPassword(at position) bool {
	for s.peek() != endOfText && s.position() != at {
		s = s.next()
	}
	first := s.token()
	rest, _, found := strings.Cut(s.until(isSpace), "@")
	return found && strings.Contains(first, ":") && !strings.Contains(rest, "://")
}

func didYouMean(spellings ...string) string {
	for i, s := range spellings {
		spellings[i] = echo(s)
	}
	return "; did you mean " + strings.Join(spellings, " or ") + "?"
}

// oneOf returns the choice that value spells, in any letter case.
func oneOf(value string, choices ...string) (string, error) {
	for _, choice := range choices {
		if strings.EqualFold(value, choice) {
			return choice, nil
		}
	}
	message := echo(value) + " is not " + strings.Join(choices, " or ")
	if near := sanitize.Nearest(value, choices); near != "" {
		message += didYouMean(near)
	}
	return "", problem(message)
}
