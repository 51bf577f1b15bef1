package requires

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

const maxContains = 1024

// option is the grammar of one NAME=VALUE.
type option struct {
	name, usage string
	shape       shape
	repeatable  bool
	set         func(r *Requirement, value string) error
	// format returns a value for each time that the canonical spelling has the option.
	format func(*Requirement) []string
}

type options []option

func (all options) named(name string) *option {
	for i := range all {
		if strings.EqualFold(all[i].name, name) {
			return &all[i]
		}
	}
	return nil
}

var (
	canOption = option{name: "can", usage: "VERBS:RESOURCE[.GROUP][/SUBRESOURCE]", shape: permission, repeatable: true,
		set: setCan, format: formatCan}
	scopeOption = option{name: "in", usage: "NAMESPACE|*", set: setScope,
		format: func(r *Requirement) []string { return when(r.RBAC.In != "", r.RBAC.In) }}
	nameOption = option{name: "name", usage: "NAME", set: setResourceName,
		format: func(r *Requirement) []string { return when(r.RBAC.ResourceName != "", quoteName(r.RBAC.ResourceName)) }}
	inOption = option{name: "in", usage: "NAMESPACE|*", set: setIn,
		format: func(r *Requirement) []string {
			return when((r.Selector != "" || r.Name == Every) && r.Namespace != "", r.Namespace)
		}}
	minOption      = option{name: "min", usage: "NUMBER", set: setMin, format: formatMin}
	minOrAllOption = option{name: "min", usage: "NUMBER|all", set: setMinOrAll, format: formatMin}
	portOption     = option{name: "port", usage: "NUMBER|NAME", set: setPort,
		format: func(r *Requirement) []string { return when(r.Port != "", r.Port) }}
	keyOption = option{name: "key", usage: "KEY[,KEY]", shape: commaList, repeatable: true, set: setKeys,
		format: func(r *Requirement) []string { return when(len(r.Keys) > 0, strings.Join(r.Keys, ",")) }}
	conditionOption = option{name: "condition", usage: "TYPE[=STATUS]", set: setCondition, format: formatCondition}
	celOption       = option{name: "cel", usage: `"EXPRESSION"`, shape: freeText, set: setCEL,
		format: func(r *Requirement) []string { return when(r.Test.CEL != "", quote(r.Test.CEL)) }}
	existsOption = option{name: "exists", usage: "true", set: setExists,
		format: func(r *Requirement) []string { return when(r.Test.Exists, "true") }}
	statusOption   = option{name: "status", usage: "CODE[,CODE]|4xx|any", shape: commaList, repeatable: true, set: setStatus, format: formatStatus}
	containsOption = option{name: "contains", usage: `"TEXT"`, shape: freeText, set: setContains,
		format: func(r *Requirement) []string { return when(r.HTTP.Contains != "", quoteIfNeeded(r.HTTP.Contains)) }}

	typeOption       = choice("type", func(r *Requirement) *string { return &r.Webhook.Type }, "", "mutating", "validating")
	subjectOption    = choice("subject", func(r *Requirement) *string { return &r.RBAC.Subject }, "", "user", "group")
	onFailureOption  = choice("on-failure", func(r *Requirement) *string { return &r.OnFailure }, "wait", "wait", "fail", "start")
	probeOption      = option{name: "probe", usage: "endpoints|handshake", set: setProbe, format: formatProbe}
	nodeOption       = toggle("node", func(r *Requirement) *bool { return &r.SameNode }, "same")
	generationOption = toggle("generation", func(r *Requirement) *bool { return &r.Test.IgnoreGeneration }, "ignore")
	onceOption       = toggle("once", func(r *Requirement) *bool { return &r.Once }, "true", "false")
	imageOption      = toggle("image", func(r *Requirement) *bool { return &r.SameImage }, "same")
	onMissedOption   = toggle("on-missed", func(r *Requirement) *bool { return &r.Webhook.RefuseIfMissed }, "refuse", "warn")
	insecureOption   = toggle("insecure", func(r *Requirement) *bool { return &r.TLS.Insecure }, "true", "false")
)

func when(given bool, value string) []string {
	if !given {
		return nil
	}
	return []string{value}
}

// choice is an option that stores one of a few words, and "" for the default.
func choice(name string, field func(*Requirement) *string, byDefault string, words ...string) option {
	return option{
		name: name, usage: strings.Join(words, "|"),
		set: func(r *Requirement, value string) error {
			word, err := oneOf(value, words...)
			if word != byDefault {
				*field(r) = word
			}
			return err
		},
		format: func(r *Requirement) []string { return when(*field(r) != "", *field(r)) },
	}
}

// toggle is an option whose first word sets a flag.
func toggle(name string, field func(*Requirement) *bool, words ...string) option {
	return option{
		name: name, usage: strings.Join(words, "|"),
		set: func(r *Requirement, value string) error {
			word, err := oneOf(value, words...)
			*field(r) = word == words[0]
			return err
		},
		format: func(r *Requirement) []string { return when(*field(r), words[0]) },
	}
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func items(value string) []string {
	list := strings.Split(value, ",")
	for i := range list {
		list[i] = strings.TrimFunc(list[i], isSpace)
	}
	return list
}

func setProbe(r *Requirement, value string) error {
	word, err := oneOf(value, "endpoints", "handshake")
	r.Webhook.EndpointsOnly, r.Webhook.HandshakeOnly = word == "endpoints", word == "handshake"
	return err
}

func formatProbe(r *Requirement) []string {
	if r.Webhook.HandshakeOnly {
		return []string{"handshake"}
	}
	return when(r.Webhook.EndpointsOnly, "endpoints")
}

func setScope(r *Requirement, value string) error {
	r.RBAC.In = value
	if value == "*" {
		return nil
	}
	return checkName("namespace", value, isLabel)
}

func setIn(r *Requirement, value string) error {
	switch err := checkName("namespace", value, isLabel); {
	case value == Every && r.Name != Every:
		return problem(`all namespaces go only with "*" for the name, and any labels in selector=`)
	case value != Every && err != nil:
		return err
	case r.Selector == "" && r.Name != Every:
		moved := Requirement{Resource: r.Resource, Namespace: value, Name: r.Name}
		return problem(`it goes with a selector or "*"` + didYouMean(string(r.Kind)+":"+strings.TrimPrefix(formatObject(moved), "/")))
	case r.Namespace != "" && r.Namespace != value:
		return problem("the target already names a different namespace; give the namespace only once")
	}
	r.Namespace = value
	return nil
}

func setMin(r *Requirement, value string) error {
	n, err := strconv.ParseUint(value, 10, 31)
	switch {
	case strings.EqualFold(value, "all"):
		return problem("only pod: takes min=all; give a number, or leave min= out")
	case err != nil:
		return problem(echo(value) + " is not a whole number of 1 or more")
	case n == 0:
		return problem("0 would pass with nothing ready; give 1 or more, or remove the requirement")
	}
	r.Min = int(n)
	return nil
}

func setMinOrAll(r *Requirement, value string) error {
	r.All = strings.EqualFold(value, "all")
	if r.All {
		return nil
	}
	return setMin(r, value)
}

func formatMin(r *Requirement) []string {
	if r.All {
		return []string{"all"}
	}
	return when(r.Min > 0, strconv.Itoa(r.Min))
}

func setPort(r *Requirement, value string) error {
	if isPortNumber(value) {
		r.Port = strings.TrimLeft(value, "0")
		return nil
	}
	if only(value, digits+"-") {
		return problem(echo(value) + " is not a number from 1 to 65535")
	}
	r.Port = value
	return checkName("port name", value, isLabel)
}

func setKeys(r *Requirement, value string) error {
	for _, key := range items(value) {
		if !only(key, alphanumeric+"-_.") || len(key) > maxName || key == "-" {
			return problem(echo(key) + ` is not a key; a key has only letters, digits, "-", "_" and "."`)
		}
		r.Keys = appendNew(r.Keys, key)
	}
	return nil
}

func setCondition(r *Requirement, value string) (err error) {
	name, status, hasStatus := strings.Cut(value, "=")
	if !only(name, alphanumeric+"-_./") {
		return problem(echo(name) + " is not a condition's type; write condition=Ready or condition=Degraded=False")
	}
	r.Test.Condition, r.Test.ConditionStatus = name, "True"
	if hasStatus {
		r.Test.ConditionStatus, err = oneOf(status, "True", "False", "Unknown")
	}
	return err
}

func formatCondition(r *Requirement) []string {
	if cmp.Or(r.Test.ConditionStatus, "True") != "True" {
		return []string{r.Test.Condition + "=" + r.Test.ConditionStatus}
	}
	return when(r.Test.Condition != "", r.Test.Condition)
}

func setCEL(r *Requirement, value string) error {
	r.Test.CEL = value
	return nil
}

func setExists(r *Requirement, value string) error {
	if strings.EqualFold(value, "false") {
		return problem("it can only be true" + didYouMean("absent:"+formatObject(*r)))
	}
	_, err := oneOf(value, "true")
	r.Test.Exists = true
	return err
}

func setContains(r *Requirement, value string) error {
	if len(value) > maxContains {
		return problem("the text is longer than " + strconv.Itoa(maxContains) + " bytes")
	}
	r.HTTP.Contains = value
	return nil
}
