package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/requires"
)

// format is the value of --output.
type format string

const (
	formatText format = "text"
	formatJSON format = "json"
)

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(value string) error {
	chosen := format(strings.ToLower(value))
	if chosen != formatText && chosen != formatJSON {
		return errors.New("use text or json")
	}
	*f = chosen
	return nil
}

// durationFlag reads durations as the annotations do: a bare number is seconds.
type durationFlag time.Duration

func (d *durationFlag) String() string { return shortDuration(time.Duration(*d)) }
func (d *durationFlag) Type() string   { return "duration" }

func (d *durationFlag) Set(value string) error {
	parsed, err := requires.ParseDuration(value)
	*d = durationFlag(parsed)
	return err
}

// printJSON also escapes the control characters that JSON allows and terminals obey.
func (a *app) printJSON(document any) error {
	var text, safe strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return err
	}
	for _, r := range text.String() {
		if r == '\n' || !unicode.In(r, unicode.Cc, unicode.Cf) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	a.printedJSON = true
	_, err := io.WriteString(a.Out, safe.String())
	return err
}

// printLine writes one line, whatever its arguments hold.
func printLine(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, strings.TrimRight(sanitize.Line(fmt.Sprintf(format, args...)), " "))
}

func printTable(w io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = sanitize.Line(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// itemLines formats items as a pod's verdict does, with a line end after the last.
func itemLines(items []verdict.Item) string {
	if len(items) == 0 {
		return ""
	}
	return verdict.Lines(items) + "\n"
}

// shortDuration writes 5m for 5m0s.
func shortDuration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

func elapsedText(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return shortDuration(d.Truncate(time.Second))
}
