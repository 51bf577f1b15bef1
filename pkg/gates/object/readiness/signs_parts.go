package readiness

import (
	"slices"
	"strings"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
)

// maxPartDepth reaches, for example, status.environments[].checks[].phase.
const maxPartDepth = 3

// readParts reads the objects and lists within the status, such as a Gateway's listeners or a cluster's members.
func (s *subject) readParts(holder fields, path []string, found *signs) {
	if len(path) == maxPartDepth {
		return
	}
	for _, name := range namesOf(holder) {
		parts := entriesOf(holder[name])
		if part := fieldsOf(holder[name]); part != nil {
			parts = []fields{part}
		}
		if len(parts) == 0 || len(name) > maxPhraseLength || slices.Contains(readElsewhere, name) || s.isNotAboutNow(wordsOf(name)) {
			continue
		}
		for _, part := range parts {
			if found.isFull() {
				return
			}
			s.readPart(part, append(slices.Clip(path), name), found)
		}
	}
}

var readElsewhere = strings.Fields("conditions parents ancestors")

func (s *subject) readPart(part fields, path []string, found *signs) {
	var own signs
	s.readConditionsIn(part, &own)
	found.partWorks = found.partWorks || own.wholeWorks
	for _, name := range namesOf(part) {
		if !own.isFull() && isBadInAPart(name, part[name]) && !s.isNotAboutNow(wordsOf(name)) {
			own.bad = append(own.bad, s.blocked(reasons.Unhealthy, "%s is not ready", s).because("", name+": "+describe(part[name])))
		}
	}
	// Deeper names may be the keys of a map, which are not public.
	for _, blocker := range own.bad {
		where := gates.JoinNonEmpty(" ", strings.Join(path[1:], "."), text(part["name"]))
		// The controller may replace a part that has failed.
		if blocker.State == Failed {
			blocker.State = NotYet
		}
		found.bad = append(found.bad, blocker.about(pathName(path[:1]), where))
	}
	s.readParts(part, path, found)
}

// isBadInAPart asks for plainer words than the object's own phase needs, since a part may copy those of another system.
func isBadInAPart(name string, value any) bool {
	if flag, isFlag := value.(bool); isFlag {
		return !flag && (name == "ready" || name == "healthy" || name == "applied")
	}
	if name == "error" {
		return !isEmpty(value) && !isCount(value)
	}
	phase, isText := value.(string)
	if !isText || !isPhaseName(wordsOf(name)) {
		return false
	}
	words := wordsOf(phase)
	means := meaningOf(words)
	return (means == meansBusy || means == meansBroken) && !hasAny(words, "inactive", "terminated", "expired", "cancelled", "canceled")
}
