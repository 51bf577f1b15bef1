package verdict

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// Result is the answer of any check, in the cluster or over the network. It stays the same while what it is about does.
type Result struct {
	State State
	// Reason is a CamelCase word, Message what was seen and Hint what to do.
	// They are empty when the State is Ready.
	Reason, Message, Hint string
	// Evidence identifies the objects that a Ready result rests on. It changes
	// when one is deleted and recreated.
	Evidence string
	// Notes are worth saying once to each waiter, whatever the State.
	Notes []Note
	// MutatesPods reports that a matched webhook mutates pods, whatever the State.
	MutatesPods bool
	// Transient reports an obstacle whose end no watch will announce, such as an
	// error while looking. The whole check must be polled.
	Transient bool
	// Converters has, for each namespace, the label selectors of the conversion webhooks that block.
	Converters map[string][]string
}

// Note is a remark that does not block.
type Note struct {
	Warning         bool
	Reason, Message string
}

// WithHint returns the result with advice on what to do.
func (r Result) WithHint(format string, args ...any) Result {
	r.Hint = fmt.Sprintf(format, args...)
	return r
}

// Item returns the part of the result that is stored and shown.
func (r Result) Item(requirement string) Item {
	return Item{r.State, requirement, r.Reason, r.Message, r.Hint}
}

// AllOf holds when every part does. Otherwise it is the gravest blocker, with the messages of the
// next few after its own. It has no State while a part has none.
func AllOf(parts ...Result) Result {
	all := Result{State: Ready}
	var ids, messages []string
	for _, state := range []State{"", Failed, Waiting, Ready} {
		for _, part := range parts {
			if part.State != state {
				continue
			}
			if all.State == Ready {
				all.State, all.Reason, all.Hint = part.State, part.Reason, part.Hint
			}
			if state != Ready {
				messages = append(messages, part.Message)
			} else if part.Evidence != "" {
				ids = append(ids, part.Evidence)
			}
			all.Notes = append(all.Notes, part.Notes...)
			all.Transient, all.MutatesPods = all.Transient || part.Transient, all.MutatesPods || part.MutatesPods
			for namespace, selectors := range part.Converters {
				if all.Converters == nil {
					all.Converters = map[string][]string{}
				}
				all.Converters[namespace] = append(all.Converters[namespace], selectors...)
			}
		}
	}
	if all.Message = FirstFew(messages, "; "); all.State == Ready {
		all.Evidence = Evidence(ids)
	}
	return all
}

// Evidence does not depend on the order of the IDs, and stays small for thousands of pods.
func Evidence(ids []string) string {
	slices.Sort(ids)
	joined := strings.Join(slices.Compact(ids), ",")
	if len(joined) > 1024 {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(joined)))
	}
	return joined
}

// FirstFew joins three items at most, and counts the rest.
func FirstFew(items []string, separator string) string {
	const few = 3
	if len(items) <= few {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:few], separator), separator, len(items)-few)
}
