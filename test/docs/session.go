package docs

import (
	"regexp"
	"strings"
)

// Step is one command of a "console" block, and the output that the page shows for it.
type Step struct {
	Command string
	Output  string
}

// Steps splits a block at its prompts. A command goes on after a backslash, and to the EOF of a here-document.
func (b Block) Steps() (steps []Step) {
	for line := range strings.Lines(b.Text) {
		command, prompted := strings.CutPrefix(line, "$ ")
		switch {
		case len(steps) > 0 && steps[len(steps)-1].unfinished():
			steps[len(steps)-1].Command += line
		case prompted:
			steps = append(steps, Step{Command: command})
		case len(steps) > 0:
			steps[len(steps)-1].Output += line
		}
	}
	return steps
}

func (s Step) unfinished() bool {
	inDocument := strings.Contains(s.Command, "<<EOF\n") && !strings.HasSuffix(s.Command, "\nEOF\n")
	return inDocument || strings.HasSuffix(s.Command, "\\\n")
}

// Shows reports whether the step shows this output. "..." stands for any text, and the amount of white space does not matter.
func (s Step) Shows(output string) bool {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	pattern := strings.ReplaceAll(regexp.QuoteMeta(squeeze(s.Output)), `\.\.\.`, ".*")
	return regexp.MustCompile("^" + pattern + "$").MatchString(squeeze(output))
}
