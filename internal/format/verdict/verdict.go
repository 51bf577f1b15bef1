// Package verdict reads and writes the ready.io/verdict annotation, through
// which the controller tells the gate, and people, what a pod is waiting for.
package verdict

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"ready.io/readygate/internal/format/reasons"
)

// State is the answer for one requirement or for a whole pod.
type State string

// The states. Any other value counts as Waiting.
const (
	Waiting State = "waiting"
	Ready   State = "ready"
	Failed  State = "failed"
)

// Reasons of items that the controller has not checked.
const (
	ReasonInPodCheck   = reasons.InPodCheck   // it is left to the gate
	ReasonNotScheduled = reasons.NotScheduled // it depends on the pod's node
)

const (
	repeatPrefix = "# repeat "
	waitedPrefix = "# waited "
	startedLine  = "# started"
)

// Item is the answer for one requirement.
type Item struct {
	State       State  `json:"state"`
	Requirement string `json:"requirement"`
	Reason      string `json:"reason,omitempty"`
	Message     string `json:"message,omitempty"`
	Hint        string `json:"hint,omitempty"`
	// Waited is how long a requirement that is ready held things up.
	Waited Seconds `json:"waitedSeconds,omitempty"`
}

// Verdict is the answer for a pod.
type Verdict struct {
	State State  `json:"state"`
	Items []Item `json:"items,omitempty"`
	// Waited is how much of the time-out was used before the pod was scheduled.
	Waited time.Duration `json:"-"`
	// Started tells a gate that runs again, as after a reboot, that the pod has got past its in-pod checks before.
	Started bool `json:"-"`
	// Repeat changes the text and nothing else, to make the kubelet refresh the gate's file.
	Repeat int `json:"repeat,omitempty"`
}

// ByHand reports whether a person released the pod, which skips in-pod checks
// too. The controller's own ready verdict always lists its items.
func (v Verdict) ByHand() bool {
	return v.State == Ready && len(v.Items) == 0
}

// ClusterItems returns the items that are not left to the gate.
func (v Verdict) ClusterItems() []Item {
	return slices.DeleteFunc(slices.Clone(v.Items), func(item Item) bool { return item.Reason == ReasonInPodCheck })
}

// LeftToGate is the item that stands for an in-pod check until the gate has reported on it.
func LeftToGate(requirement string) Item {
	return Item{State: Waiting, Requirement: requirement, Reason: ReasonInPodCheck, Message: "checked inside the pod, once the rest holds"}
}

// String returns the annotation's value: the state, then Lines, then the remarks.
func (v Verdict) String() string {
	text := string(parseState(string(v.State)))
	if len(v.Items) > 0 {
		text += "\n" + Lines(v.Items)
	}
	if v.Waited > 0 {
		text += "\n" + waitedPrefix + v.Waited.String()
	}
	if v.Started {
		text += "\n" + startedLine
	}
	if v.Repeat > 0 {
		text += "\n" + repeatPrefix + strconv.Itoa(v.Repeat)
	}
	return text
}

// Parse reads an annotation's value. It never fails: an empty or unknown state
// is Waiting, and lines that it does not know are ignored.
func Parse(text string) Verdict {
	first, rest, _ := strings.Cut(strings.TrimLeft(text, "\ufeff \t\r\n"), "\n")
	v := Verdict{State: parseState(first)}
	afterItem := false
	for line := range strings.Lines(rest) {
		line = strings.TrimRight(line, "\r\n")
		item, isItem := parseItem(line)
		switch {
		case isItem:
			v.Items = append(v.Items, item)
		case afterItem && strings.HasPrefix(line, indent):
			v.Items[len(v.Items)-1].Hint = strings.TrimSpace(line)
		case strings.HasPrefix(line, waitedPrefix):
			waited, _ := time.ParseDuration(line[len(waitedPrefix):])
			v.Waited = max(waited, 0)
		case line == startedLine:
			v.Started = true
		case strings.HasPrefix(line, repeatPrefix):
			if n, err := strconv.Atoi(line[len(repeatPrefix):]); err == nil && n > 0 {
				v.Repeat = n
			}
		}
		afterItem = isItem
	}
	return v
}

func parseState(line string) State {
	if state := State(strings.ToLower(strings.TrimSpace(line))); state == Ready || state == Failed {
		return state
	}
	return Waiting
}

// Blockers returns the items that are not ready.
func Blockers(items []Item) []Item {
	var blockers []Item
	for _, item := range items {
		if item.State != Ready {
			blockers = append(blockers, item)
		}
	}
	return blockers
}
