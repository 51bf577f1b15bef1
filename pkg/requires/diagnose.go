package requires

import (
	"slices"
	"strings"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/sanitize"
)

// otherKinds maps words that people try to what does the job.
var otherKinds = map[string]Kind{
	"sa": RBAC, "serviceaccount": RBAC, "serviceaccounts": RBAC,
	"endpoint": Service, "endpoints": Service, "ep": Service,
	"mutatingwebhookconfiguration": Webhook, "validatingwebhookconfiguration": Webhook,
	"host": DNS, "port": TCP, "pg": Postgres, "psql": Postgres, "mongo": MongoDB, "rabbitmq": AMQP, "command": Exec, "cmd": Exec,
	"pvc": Object, "pv": Object, "node": Object, "ingress": Object, "release": Helm, "chart": Helm, "file": Manifest,
}

// notARequirement explains text that stands where a requirement should start.
func (p *parser) notARequirement(s scanner, afterSeparator bool) error {
	if s.position().line == p.secretOn {
		return errAfterSecret
	}
	if advice := p.addressAdvice(s, afterSeparator); advice != nil {
		return advice
	}
	if word, rest := s.wordBefore(':'); word != "" {
		return unknownKind(word, rest.token())
	}
	name, _ := s.wordBefore('=')
	text := s.token()
	switch k := p.previous; {
	case k != nil && k.options.named(name) != nil && afterSeparator:
		return problem("the option " + echo(name+"=") + " follows a comma or semicolon; put only a space before it" + quoteTheLabel)
	case k != nil && k.options.named(name) != nil:
		return problem("the option " + echo(name+"=") + " is apart from its requirement; put it on the same line, and inside the same quotes")
	case k != nil && k.target.selects && isSelectorOperator(text):
		return problem(`a selector with spaces needs quotes, as in ` + string(k.name) + `:"tier in (a,b)"; an option is NAME=VALUE`)
	case k != nil && k.options.named(text) != nil:
		o := k.options.named(text)
		return problem("the option " + o.name + " has no value; write " + o.name + "=" + o.usage)
	case isSetting(name):
		return settingAsOption(name)
	}
	return p.missingKind(text, afterSeparator)
}

func isSelectorOperator(text string) bool {
	return text == "in" || text == "notin" || strings.HasPrefix(text, "=") || strings.HasPrefix(text, "!=")
}

func (p *parser) missingKind(text string, afterSeparator bool) error {
	message := echo(text) + " is not KIND:TARGET"
	word, target, _ := strings.Cut(text, "/")
	switch k, previous := kindNamed(word), p.previous; {
	case isTemplate(text):
		return problem(message + templateAdvice)
	case k != nil && target != "":
		return problem(message + didYouMean(string(k.name)+":"+target))
	case k != nil:
		return problem(message + "; write " + k.usage())
	case tcpTarget.parse(&Requirement{}, text) == nil && !strings.HasPrefix(text, "//"):
		return problem(message + didYouMean("tcp:"+text))
	case previous == nil:
		return problem(message + "; put a kind before it, as in service:db or crd:poddefaults")
	case previous.name == RBAC && afterSeparator:
		return problem(message + "; each account needs its own rbac:, and each resource its own can=VERBS:RESOURCE")
	case !afterSeparator && slices.ContainsFunc(previous.options, func(o option) bool { return o.shape == freeText }):
		return problem(message + "; a value with spaces needs quotes")
	case previous.setTarget(&Requirement{Kind: previous.name}, text, false) == nil:
		return problem(message + didYouMean(string(previous.name)+":"+text))
	}
	return problem(message + "; each requirement starts with its kind")
}

func unknownKind(word, target string) error {
	message := "unknown kind " + echo(word)
	if isSetting(word) {
		return settingAsOption(word)
	}
	other, found := otherKinds[strings.ToLower(word)]
	if other == Object {
		return problem(message + "; object: takes any resource, as in object:" + strings.ToLower(word) + "/NAME")
	}
	if found {
		return problem(message + didYouMean(string(other)+":"))
	}
	if tcpTarget.parse(&Requirement{}, word+":"+target) == nil {
		return problem(message + didYouMean("tcp:"+word+":"+target))
	}
	if k := nearestKind(word); k != nil {
		if !only(target, alphanumeric+"-./=") || strings.HasPrefix(target, "//") {
			target = ""
		}
		return problem(message + didYouMean(string(k.name)+":"+target))
	}
	return problem(message + "; the kinds are " + strings.Join(kindNames(), ", ") + " (object: takes any resource)")
}

func kindNames() (all []string) {
	for _, k := range kinds {
		all = append(all, string(k.name))
	}
	return all
}

// nearestKind returns the kind that word spells or misspells, or nil.
func nearestKind(word string) *kind {
	spellings := kindNames()
	for _, k := range kinds {
		spellings = append(spellings, k.aliases...)
	}
	return kindNamed(sanitize.Nearest(word, spellings))
}

func (k *kind) unknownOption(name, value string, r Requirement) error {
	if isSetting(name) {
		return settingAsOption(name)
	}
	var known []string
	for _, o := range k.options {
		known = append(known, o.name)
	}
	message := string(k.name) + ": has no option " + echo(name)
	if slices.Contains([]string{"in", "ns", "namespace"}, strings.ToLower(name)) && k.target.namespaced && isLabel(value) {
		return problem(message + didYouMean(k.inNamespace(r, value)))
	}
	if near := sanitize.Nearest(name, known); near != "" {
		return problem(message + didYouMean(near+"="))
	}
	if len(known) == 0 {
		return problem(message + "; it takes none")
	}
	message += "; it takes " + strings.Join(known, "=, ") + "="
	if r.Selector != "" {
		message += ", and labels are joined by commas"
	}
	return problem(message)
}

// inNamespace spells r's target in another namespace.
func (k *kind) inNamespace(r Requirement, namespace string) string {
	if r.Selector != "" || r.Name == Every {
		return "in=" + namespace
	}
	r.Namespace = namespace
	return string(k.name) + ":" + k.target.format(r)
}

func isSetting(word string) bool {
	return slices.Contains(settingKeys, names.Prefix+strings.ToLower(word))
}

func settingAsOption(word string) error {
	return problem(echo(word) + " applies to the whole wait; set the annotation " + names.Prefix + strings.ToLower(word))
}

const quoteTheLabel = "; a label or text that only looks like an option needs quotes around the whole value"

const templateAdvice = "; it looks like a template or variable that was not filled in"

func isTemplate(text string) bool {
	return strings.Contains(text, "{{") || strings.ContainsAny(text, "$<") || strings.Contains(text, "%!")
}
