package gate

import (
	"cmp"
	"io"
	"os"
	"slices"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/internal/version"
)

// maxTerminationMessage is the kubelet's limit. Of a longer file it keeps only the end.
const maxTerminationMessage = 4096

const (
	releasedByHand = "Released by hand; starting the pod without further checks."

	injectorHint = "The injector may be down: run `kubectl ready doctor`. To start this pod anyway: " +
		"`kubectl annotate pod POD " + names.Verdict + "=ready --overwrite`."
	noVerdictAdvice = "The injector has not checked this pod yet. " + injectorHint
)

var (
	noVerdict = verdict.Item{
		State: verdict.Waiting, Requirement: names.Requires, Reason: "NoVerdict",
		Message: "the injector has not checked this pod yet", Hint: injectorHint,
	}
	notStableYet = verdict.Item{
		State: verdict.Waiting, Requirement: names.StableFor, Reason: "Stabilising",
		Message: "everything holds, but has not held for long enough",
	}
)

func introduction(args gateargs.Args) string {
	text := "readygate " + version.Version + ": waiting for this pod's " + names.Requires
	if args.Timeout > 0 {
		text += ", with a time-out of " + args.Timeout.String()
	}
	text += "."
	for _, check := range args.Checks {
		text += "\nTo be checked from inside the pod, once the rest holds: " + sanitize.Line(check.Redacted())
	}
	return text
}

// reporter writes the container's log and its termination message.
type reporter struct {
	out            io.Writer
	terminationLog string
	lastUpdate     string
	shownAs        map[string]string // other names for items' requirements
}

func (r *reporter) renamed(items []verdict.Item) []verdict.Item {
	items = slices.Clone(items)
	for i, item := range items {
		items[i].Requirement = cmp.Or(r.shownAs[item.Requirement], item.Requirement)
	}
	return items
}

func (r *reporter) say(text string) {
	_, _ = io.WriteString(r.out, text+"\n") // a broken log must not decide whether the pod starts
}

func (r *reporter) report(headline string, items []verdict.Item) {
	r.say(withLines(headline, verdict.Lines(r.renamed(items))))
}

// update is report, unless it would repeat the last update.
func (r *reporter) update(headline string, items []verdict.Item) {
	if text := withLines(headline, verdict.Lines(r.renamed(items))); text != r.lastUpdate {
		r.lastUpdate = text
		r.say(text)
	}
}

// conclude is report for last words, which `kubectl describe pod` shows too.
func (r *reporter) conclude(headline string, blockers []verdict.Item) {
	r.report(headline, blockers)
	// The kubelet provides the file. Outside a pod there is none, and none should be made.
	file, err := os.OpenFile(r.terminationLog, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return
	}
	_, _ = file.WriteString(withLines(headline, verdict.LinesWithin(r.renamed(blockers), maxTerminationMessage-len(headline+"\n"))))
	_ = file.Close() // the log has the same text
}

func withLines(headline, lines string) string {
	if lines == "" {
		return headline
	}
	return headline + "\n" + lines
}
