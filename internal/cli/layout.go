package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/internal/wait"
	"ready.io/readygate/pkg/gates"
)

const (
	stateColumn = len("waiting  ")
	// narrow is the width below which continuation lines give up their alignment.
	narrow = 60
)

// view is everything that one frame of the live display shows.
type view struct {
	report          wait.Report
	elapsed         time.Duration
	readyAfter      map[string]time.Duration // by requirement; its clock stops there
	held, stableFor time.Duration
}

// row is one line of a frame. Its first word has the colour of state, if there is one.
type row struct {
	text  string
	state verdict.State
}

func (r row) paint(colour bool) string {
	code := map[verdict.State]string{verdict.Ready: "32", verdict.Waiting: "33", verdict.Failed: "31"}[r.state]
	if !colour || code == "" {
		return r.text
	}
	word, _, _ := strings.Cut(r.text, " ")
	return "\x1b[" + code + "m" + word + "\x1b[0m" + r.text[len(word):]
}

// rows says as much as fits: messages and hints in full, then one line each, then only the first blockers.
func (v view) rows(columns, lines int) []row {
	var footer []row
	if v.report.Stabilising {
		held := fmt.Sprintf("holding  %s of %s without a break", elapsedText(min(v.held, v.stableFor)), shortDuration(v.stableFor))
		footer = []row{{text: clip(held, columns), state: verdict.Waiting}}
	}
	items, room := v.report.Unfolded(), lines-len(footer)
	if full := append(v.fullRows(items[:min(len(items), lines+1)], columns), footer...); len(full) <= lines {
		return full
	}
	if len(items) > room {
		blockers := verdict.Blockers(items)
		shown := min(len(blockers), max(0, room-1))
		rest := fmt.Sprintf("... %d more not ready, %d ok", len(blockers)-shown, len(items)-len(blockers))
		if shown == len(blockers) {
			rest = fmt.Sprintf("... %d ok", len(items)-shown)
		}
		items, footer = blockers[:shown], slices.Insert(footer, 0, row{text: clip(rest, columns)})
	}
	var rows []row
	for _, item := range items {
		rows = append(rows, row{text: clip(v.lead(item)+explain(item), columns), state: item.State})
	}
	rows = append(rows, footer...)
	return rows[:min(len(rows), lines)]
}

func (v view) fullRows(items []verdict.Item, columns int) []row {
	indent := strings.Repeat(" ", stateColumn+len("00.0s  "))
	if columns < narrow {
		indent = "  "
	}
	var rows []row
	add := func(state verdict.State, lead, text string) {
		for _, line := range wrap(lead, text, indent, columns) {
			rows = append(rows, row{text: line, state: state})
			state = ""
		}
	}
	for _, item := range items {
		add(item.State, v.lead(item), explain(item))
		if item.Hint != "" {
			add("", indent, sanitize.Line(item.Hint))
		}
	}
	for _, note := range v.report.Notes {
		add("", fmt.Sprintf("%-*s", max(len(indent), stateColumn), "note"), sanitize.Line(note))
	}
	return rows
}

func (v view) lead(item verdict.Item) string {
	word, elapsed := string(item.State), v.elapsed
	if item.State == verdict.Ready {
		word, elapsed = "ok", v.readyAfter[item.Requirement]
	}
	return fmt.Sprintf("%-*s%5s  ", stateColumn, word, elapsedText(elapsed))
}

// explain is the requirement and, unless it holds, why not.
func explain(item verdict.Item) string {
	why := item.Message
	if item.State == verdict.Ready {
		why = ""
	} else if item.Reason != "" && item.Reason != wait.ReasonNotChecked {
		why += " [" + item.Reason + "]"
	}
	return gates.JoinNonEmpty(": ", sanitize.Line(item.Requirement), sanitize.Line(why))
}

// wrap breaks text at spaces, and inside a word only when the word is longer than a line.
func wrap(lead, text, indent string, columns int) []string {
	if columns <= len(lead) || columns < len(indent)+2 {
		return []string{clip(lead+text, columns)}
	}
	var lines []string
	line, gap := lead, ""
	flush := func() { lines, line, gap = append(lines, strings.TrimRight(line, " ")), indent, "" }
	for word := range strings.FieldsSeq(text) {
		if line != indent && cells(line+gap+word) > columns {
			flush()
		}
		for cells(line+gap+word) > columns {
			head := runewidth.Truncate(word, columns-cells(line), "")
			line, word = line+head, word[len(head):]
			flush()
		}
		line, gap = line+gap+word, " "
	}
	flush()
	return lines
}

func clip(text string, columns int) string {
	return runewidth.Truncate(text, columns, "..."[:min(len("..."), columns)])
}

func cells(text string) int { return runewidth.StringWidth(text) }
