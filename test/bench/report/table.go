package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Tables renders the case as Markdown that also reads well in a terminal.
func (c *Case) Tables() string {
	var tables []string
	for _, rows := range [][][]string{c.raceRows(), c.figureRows(), c.seriesRows()} {
		if len(rows) > 1 {
			tables = append(tables, table(rows))
		}
	}
	return strings.Join(tables, "\n")
}

func (c *Case) raceRows() [][]string {
	rows := [][]string{{"Race", "Runs per arm", "Failed: no waiting", "Failed: `kubectl wait`", "Failed: readygate"}}
	for _, r := range c.Races {
		rows = append(rows, []string{r.Name, strconv.Itoa(r.Runs), strconv.Itoa(r.NoWaiting), strconv.Itoa(r.Idiom), strconv.Itoa(r.Readygate)})
	}
	return rows
}

func (c *Case) figureRows() [][]string {
	rows := [][]string{{"Figure", "Measured", "Target", ""}}
	for _, f := range c.Figures {
		measured, target, outcome := withUnit(f.Value, f.Unit), "", ""
		if f.Interval != nil {
			measured += fmt.Sprintf(" (%s to %s)", number(f.Interval.Low), number(f.Interval.High))
		}
		if f.Target != nil {
			target, outcome = f.Target.in(f.Unit), "**missed**"
			if f.Target.metBy(f.Value) {
				outcome = "met"
			}
		}
		rows = append(rows, []string{f.Name, measured, target, outcome})
	}
	return rows
}

func (c *Case) seriesRows() [][]string {
	rows := [][]string{{"Samples", "Runs", "Least", "Median", "Middle half", "p99", "Most"}}
	for _, s := range c.Series {
		rows = append(rows, []string{
			fmt.Sprintf("%s: %s (%s)", s.Group, s.Arm, s.Unit), strconv.Itoa(s.N),
			number(s.Min), number(s.Median), number(s.P25) + " to " + number(s.P75), number(s.P99), number(s.Max),
		})
	}
	return rows
}

func table(rows [][]string) string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], 1, utf8.RuneCountInString(cell))
		}
	}
	var text strings.Builder
	for n, row := range rows {
		for i, cell := range row {
			fmt.Fprintf(&text, "| %-*s ", widths[i], cell)
		}
		text.WriteString("|\n")
		if n == 0 {
			for _, width := range widths {
				text.WriteString("|" + strings.Repeat("-", width+2))
			}
			text.WriteString("|\n")
		}
	}
	return text.String()
}

func withUnit(value float64, unit string) string {
	if unit == "" || unit == "×" || unit == "%" {
		return number(value) + unit
	}
	return number(value) + " " + unit
}

// number keeps three significant digits, and all those before the point.
func number(value float64) string {
	if math.Abs(value) >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(math.Round(value*1000)/1000, 'g', 3, 64)
}
