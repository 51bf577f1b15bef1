package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	columns = 100

	perWord     = 120 * time.Millisecond
	perLine     = 450 * time.Millisecond
	beforeReply = 400 * time.Millisecond
	poster      = 6 * time.Second

	hideCursor  = "\x1b[?25l"
	clearScreen = "\x1b[H\x1b[2J"
	typed       = "\x1b[36m"
	plain       = "\x1b[0m"
)

// exchange is a command and what it printed.
type exchange struct{ command, output string }

// write is text that reaches the terminal, and the pause that follows.
type write struct {
	text  string
	pause time.Duration
}

// replay begins with the finished screen, which is all that a viewer without animation shows.
func replay(session []exchange) []write {
	var typing []write
	for _, e := range session {
		for _, word := range strings.SplitAfter("$ "+e.command, " ") {
			typing = append(typing, write{typed + word + plain, perWord})
		}
		lines := time.Duration(strings.Count(e.output, "\n"))
		typing = append(typing, write{"\n", beforeReply}, write{e.output, (lines + 1) * perLine})
	}
	var screen strings.Builder
	for _, w := range typing {
		screen.WriteString(w.text)
	}
	return append([]write{{hideCursor + screen.String(), poster}, {clearScreen, beforeReply}}, typing...)
}

// asciicast encodes version 2 of asciinema's format, for a terminal in which nothing scrolls away.
func asciicast(writes []write) ([]byte, error) {
	rows := 1
	for line := range strings.Lines(writes[0].text) {
		rows += 1 + (utf8.RuneCountInString(line)-2)/columns
	}
	cast := bytes.NewBufferString(fmt.Sprintf(`{"version": 2, "width": %d, "height": %d}`+"\n", columns, rows))
	var at time.Duration
	for _, w := range writes {
		if err := json.NewEncoder(cast).Encode([]any{at.Seconds(), "o", strings.ReplaceAll(w.text, "\n", "\r\n")}); err != nil {
			return nil, err
		}
		at += w.pause
	}
	return cast.Bytes(), nil
}

func render(ctx context.Context, session []exchange, svg string) error {
	cast, err := asciicast(replay(session))
	if err != nil {
		return err
	}
	file, err := os.CreateTemp("", "readygate-*.cast")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(cast)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if out, err := exec.CommandContext(ctx, "termtosvg", "render", file.Name(), svg, "--template=template.svg").CombinedOutput(); err != nil {
		return fmt.Errorf("termtosvg: %w\n%s", err, out)
	}
	return nil
}
