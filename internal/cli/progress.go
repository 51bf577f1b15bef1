package cli

import (
	"io"
	"os"
	"runtime"
	"strings"
	"time"

	"golang.org/x/term"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/internal/wait"
)

// progress shows a wait as it goes.
type progress interface {
	update(wait.Report)
	close()
}

func (a *app) newProgress(stableFor time.Duration) progress {
	if a.format == formatJSON {
		return newLog(a.ErrOut, stableFor)
	}
	if file, ok := a.Out.(*os.File); ok && canRedraw(file) {
		return newDisplay(file, stableFor)
	}
	return newLog(a.Out, stableFor)
}

func canRedraw(file *os.File) bool {
	// Of Windows' consoles, only Windows Terminal obeys escape sequences unasked.
	if runtime.GOOS == "windows" && os.Getenv("WT_SESSION") == "" {
		return false
	}
	// CI runners that lend a terminal keep every frame in their log.
	if ci := os.Getenv("CI"); ci != "" && ci != "false" {
		return false
	}
	width, height, err := term.GetSize(int(file.Fd()))
	return err == nil && width > 0 && height > 1 && os.Getenv("TERM") != "dumb"
}

// changeLog writes one plain line for each change.
type changeLog struct {
	out         io.Writer
	stableFor   time.Duration
	lines       map[string]string // by requirement, the last one written
	noted       map[string]bool
	stabilising bool
}

func newLog(out io.Writer, stableFor time.Duration) *changeLog {
	return &changeLog{out: out, stableFor: stableFor, lines: map[string]string{}, noted: map[string]bool{}}
}

func (l *changeLog) update(report wait.Report) {
	for _, item := range report.Items {
		objects := report.Objects[item.Requirement]
		// A set's counts would double every line of its objects, so it has a line only at its first answer and its last.
		if _, told := l.lines[item.Requirement]; len(objects) == 0 || !told && item.State != verdict.Ready {
			l.write(item)
		}
		for _, object := range objects {
			if _, told := l.lines[object.Requirement]; (told || object.State != verdict.Ready) && object.HeldBy == "" {
				l.write(object.Item)
			}
		}
		if len(objects) > 0 && item.State == verdict.Ready {
			item.Message, item.Waited = sanitize.Count(len(objects), "object"), 0
			l.write(item)
		}
	}
	for _, note := range report.Notes {
		if !l.noted[note] {
			l.noted[note] = true
			printLine(l.out, "note     %s", note)
		}
	}
	if report.Stabilising && !l.stabilising {
		printLine(l.out, "holding  everything is ready, and must stay so for %s", shortDuration(l.stableFor))
	}
	l.stabilising = report.Stabilising
}

func (l *changeLog) write(item verdict.Item) {
	if line := oneLine(item); item.Reason != wait.ReasonNotChecked && line != l.lines[item.Requirement] {
		l.lines[item.Requirement] = line
		printLine(l.out, "%s", line)
	}
}

func (l *changeLog) close() {}

// oneLine puts the hint after the message.
func oneLine(item verdict.Item) string {
	line, hint, _ := strings.Cut(itemLines([]verdict.Item{item}), "\n")
	return strings.TrimSpace(line + " " + strings.TrimSpace(hint))
}
