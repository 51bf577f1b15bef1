package verdict

import (
	"cmp"
	"strings"

	"ready.io/readygate/internal/sanitize"
)

const (
	okLabel      = "ok       "
	waitingLabel = "waiting  "
	failedLabel  = "failed   "
	indent       = "         "

	separator     = ": "
	noRequirement = "-"
	lowerCase     = "abcdefghijklmnopqrstuvwxyz"
)

// format writes "LABEL REQUIREMENT: MESSAGE [REASON]" so that no field can pass for another.
func (item Item) format(width int) string {
	field := func(s string) string { return sanitize.Clip(strings.TrimSpace(sanitize.Line(s)), width) }
	line := cmp.Or(delimit(field(item.Requirement)), noRequirement)
	if item.State == Ready && item.Waited > 0 {
		item.Message = afterPrefix + item.Waited.String()
	}
	if message := field(item.Message); message != "" {
		line += separator + message
	}
	reason := sanitize.Clip(strings.Map(reasonRune, item.Reason), maxReason)
	if _, _, looksLikeReason := cutReason(line); reason != "" || looksLikeReason {
		line += " [" + reason + "]"
	}
	if hint := field(item.Hint); hint != "" {
		line += "\n" + indent + hint
	}
	return label(item.State) + line
}

func label(state State) string {
	if state == Ready {
		return okLabel
	}
	if state == Failed {
		return failedLabel
	}
	return waitingLabel
}

func parseItem(line string) (Item, bool) {
	for _, state := range []State{Ready, Waiting, Failed} {
		rest, found := strings.CutPrefix(line, label(state))
		if !found {
			continue
		}
		item := Item{State: state}
		rest, item.Reason, _ = cutReason(rest)
		end, _ := requirementEnd(rest)
		item.Message = strings.TrimPrefix(rest[end:], separator)
		if waited, ok := parseAfter(item.Message); ok && state == Ready {
			item.Message, item.Waited = "", waited
		}
		if rest[:end] != noRequirement {
			item.Requirement = rest[:end]
		}
		return item, true
	}
	return Item{}, false
}

func cutReason(line string) (rest, reason string, found bool) {
	start := strings.LastIndex(line, " [")
	if start < 0 || !strings.HasSuffix(line, "]") {
		return line, "", false
	}
	reason = line[start+len(" [") : len(line)-len("]")]
	if strings.Map(reasonRune, reason) != reason {
		return line, "", false
	}
	return line[:start], reason, true
}

func reasonRune(r rune) rune {
	if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '.' {
		return r
	}
	return -1
}

// requirementEnd finds the first separator outside a quoted value, such as
// contains='"ok": true'. If the text ends inside one, open is its quote.
func requirementEnd(s string) (end int, open byte) {
	word, closedAt := 0, -2
	for i := range len(s) {
		switch c := s[i]; {
		case open != 0:
			if c == open {
				open, closedAt = 0, i
			}
		case strings.HasPrefix(s[i:], separator):
			return i, 0
		case c == ' ':
			word = i + 1
		case c == '"' || c == '\'':
			if lead := strings.TrimLeft(s[word:i], lowerCase); lead == "=" || lead == ":" || closedAt == i-1 {
				open = c
			}
		}
	}
	return len(s), open
}

// delimit makes requirementEnd stop exactly at the end of s. A canonical requirement needs no change.
func delimit(s string) string {
	for {
		end, open := requirementEnd(s)
		switch {
		case open != 0:
			return s + string(open)
		case end == len(s):
			return s
		}
		s = s[:end] + ":" + strings.TrimLeft(s[end+1:], " ")
	}
}
