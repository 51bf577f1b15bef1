package readiness

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
)

func (s *subject) noStatus() Answer {
	return notYet(reasons.NoStatus, "%s has no status yet", s).
		withHint("Check that its controller runs. If it never writes a status, %s", s.remedy(guess{"true", "exists=true"}))
}

func (s *subject) unknown() Answer {
	answer := notYet(reasons.NoReadinessRule, "nothing says when %s is ready", s).because("", s.summary()).as(Unknown)
	const advice = "readygate has no rule for this status. Unless its controller has more to report, say what ready looks like: %s"
	public, detailed := s.guesses()
	answer.Hint = fmt.Sprintf(advice, s.remedy(public))
	if detailed != public {
		answer.DetailedHint = fmt.Sprintf(advice, s.remedy(detailed))
	}
	if isEmpty(s.Object.Object["status"]) {
		answer.Message += "; it has no status"
	} else if len(s.status) > 0 {
		answer.Message += "; its status has " + gates.Quote(s.outline())
	}
	return answer
}

// outline has only names, for a waiter who may not see the values.
func (s *subject) outline() string {
	var types []string
	for _, condition := range currentConditions(s.status) {
		types = append(types, text(condition["type"]))
	}
	fields := "the fields " + strings.Join(namesOf(s.status), ", ")
	if len(types) == 0 {
		return fields
	}
	return "the conditions " + strings.Join(types, ", ") + " and " + fields
}

// guess is a rule that would pass the object as it is now: for the annotation, and as a requirement's test.
type guess struct{ expression, test string }

func guessOf(expression string) guess { return guess{expression, "cel='" + expression + "'"} }

// These need no escaping in CEL, in a requirement or between a shell's quotes.
var (
	plainName  = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9]{0,62}$`)
	plainValue = regexp.MustCompile(`^[\w ./:-]{1,63}$`)
	plainType  = regexp.MustCompile(`^\w[\w./-]{0,62}$`)
)

// guesses returns one guess that has only names of the object, and one that may have a value too.
func (s *subject) guesses() (public, detailed guess) {
	usable := slices.DeleteFunc(namesOf(s.status), func(name string) bool {
		return !plainName.MatchString(name) || isEmpty(s.status[name]) || slices.Contains(notWorthGuessing, name)
	})
	for _, name := range usable {
		if value, isText := s.status[name].(string); isText && isPhaseName(wordsOf(name)) && plainValue.MatchString(value) {
			equals := func(value string) guess { return guessOf(fmt.Sprintf("status.%s == %q", name, value)) }
			return equals("VALUE"), equals(value)
		}
	}
	for _, condition := range slices.Backward(currentConditions(s.status)) {
		if conditionType := text(condition["type"]); condition["status"] == "True" && plainType.MatchString(conditionType) {
			g := guess{fmt.Sprintf(`status.conditions.exists(c, c.type == %q && c.status == "True")`, conditionType), "condition=" + conditionType}
			return g, g
		}
	}
	g := guess{"true", "exists=true"}
	if len(usable) > 0 {
		g = guessOf("has(status." + usable[0] + ")")
	}
	return g, g
}

// notWorthGuessing are fields that every status has, and CEL's keywords.
var notWorthGuessing = strings.Fields("conditions observedGeneration in true false null")

// remedy gives the lines to paste.
func (s *subject) remedy(g guess) string {
	kind := gates.JoinNonEmpty(".", s.Object.GetKind(), s.Resource.Group)
	return fmt.Sprintf("run `%s %s`, or for a manifest or release add `--test %s`",
		s.kubectl("annotate"), gates.Command(names.ReadyWhen+"="+g.expression), gates.Command(kind+" "+g.test))
}

// summary says what the status says, beginning with what is most likely to matter.
func (s *subject) summary() string {
	if phase, isText := s.Object.Object["status"].(string); isText {
		return phase
	}
	var phases, conditions, others []string
	for _, name := range namesOf(s.status) {
		switch value := s.status[name]; {
		case isEmpty(value), name == "conditions", name == "observedGeneration":
		case isPhaseName(wordsOf(name)), name == "message", name == "reason":
			phases = append(phases, name+": "+describe(value))
		default:
			others = append(others, name+": "+describe(value))
		}
	}
	for _, condition := range currentConditions(s.status) {
		conditions = append(conditions, text(condition["type"])+"="+text(condition["status"]))
	}
	return strings.Join(slices.Concat(phases, conditions, others), ", ")
}

// statusMessage is the sentence that many controllers put beside a phase.
func (s *subject) statusMessage() string {
	for _, name := range []string{"message", "phaseReason", "reason", "description"} {
		if message := text(s.status[name]); message != "" {
			return gates.Quote(message)
		}
	}
	return ""
}

// describe shows a value to the depth of one list and one object.
func describe(value any) string {
	if list, isList := value.([]any); isList && len(list) > 0 {
		value = list[0]
	}
	object, isObject := value.(fields)
	if !isObject {
		return gates.Quote(text(value))
	}
	var parts []string
	for _, name := range namesOf(object) {
		parts = append(parts, gates.JoinNonEmpty(": ", name, text(object[name])))
	}
	return gates.Quote("{" + strings.Join(parts, ", ") + "}")
}
