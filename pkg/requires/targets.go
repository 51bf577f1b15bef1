package requires

import (
	"slices"
	"strings"

	"ready.io/readygate/internal/variable"
)

// target is the grammar of what follows a kind's colon.
type target struct {
	usage      string
	shape      shape
	namespaced bool
	selects    bool // a label selector may stand in for the name
	matchesAll bool // "*" may
	literal    bool // "=" and quotes do not make it a selector
	parse      func(r *Requirement, text string) error
	format     func(Requirement) string
}

var (
	namedTarget      = target{usage: "[NAMESPACE/]NAME", namespaced: true, parse: parseNamed, format: formatNamed}
	accountTarget    = target{usage: "[NAMESPACE/]ACCOUNT", namespaced: true, parse: parseAccount, format: formatSubject}
	serviceTarget    = target{usage: "[NAMESPACE/]NAME", namespaced: true, parse: parseService, format: formatNamed}
	selectableTarget = target{usage: "[NAMESPACE/]NAME or LABEL=VALUE", shape: nameOrLabels, namespaced: true, selects: true, parse: parseNamed, format: formatSelectable}
	objectTarget     = target{usage: "RESOURCE[.GROUP]/[NAMESPACE/]NAME", namespaced: true, parse: parseObject, format: formatObject}
	crdTarget        = target{usage: "NAME[.GROUP][/VERSION]", parse: parseCRD, format: formatCRD}
	webhookTarget    = target{usage: "NAME", parse: parseWebhook, format: formatNamed}
	apiServiceTarget = target{usage: "VERSION.GROUP", parse: parseAPIService, format: formatNamed}
	fileTarget       = target{usage: "FILE", literal: true, parse: parseFile, format: formatFile}
)

func (k *kind) usage() string { return string(k.name) + ":" + k.target.usage }

func (k *kind) noTarget() error {
	return problem(string(k.name) + ": has no target; write " + k.usage())
}

func (k *kind) setTarget(r *Requirement, text string, quoted bool) error {
	// People quote "*" to keep it from a shell.
	isSelector := quoted && (!k.target.matchesAll || !strings.HasSuffix(text, Every)) || strings.Contains(text, "=")
	switch {
	case strings.TrimFunc(text, isSpace) == "":
		return k.noTarget()
	case k.target.literal, k.inPod && !quoted && variable.In(text) && !isTemplate(withStandIns(text)), k.name == TCP && !quoted && strings.HasPrefix(text, "//"):
		return k.target.parse(r, text)
	case strings.Contains(text, "://"):
		return problem(string(k.name) + ": does not take a URL; write " + k.usage())
	case isSelector && k.target.selects:
		return parseSelector(r, text)
	case isSelector && k.target.matchesAll:
		return problem(`labels go in an option here; write "*" for the name, and add selector=LABEL=VALUE`)
	case isSelector:
		return problem(`a target with "=" or in quotes is a label selector, which only pod: and job: take; write ` + k.usage())
	case isTemplate(text):
		return problem(echo(text) + " is not " + k.target.usage + templateAdvice)
	}
	return k.target.parse(r, text)
}

// cutNamespace stores the NAMESPACE/ of text, if it has one, and returns the name.
func cutNamespace(r *Requirement, text string) (string, error) {
	namespace, name, found := strings.Cut(text, "/")
	if !found {
		return text, nil
	}
	if strings.Contains(name, "/") {
		return "", problem(echo(text) + ` has too many "/"; write [NAMESPACE/]NAME`)
	}
	r.Namespace = namespace
	return name, checkName("namespace", namespace, isLabel)
}

func parseNamed(r *Requirement, text string) (err error) {
	if namespace, name, found := strings.Cut(text, ":"); found && isLabel(namespace) && isSubdomain(name) {
		return problem(echo(text) + " is not a valid name" + didYouMean(string(r.Kind)+":"+namespace+"/"+name))
	}
	r.Name, err = cutNamespace(r, text)
	if err != nil {
		return err
	}
	return checkName("name", r.Name, isSubdomain)
}

func formatNamed(r Requirement) string {
	if r.Namespace == "" {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}

func parseAccount(r *Requirement, text string) error {
	if account, found := strings.CutPrefix(text, "system:serviceaccount:"); found {
		return problem("write the ServiceAccount as NAMESPACE/NAME, not as a user name" + didYouMean("rbac:"+strings.Replace(account, ":", "/", 1)))
	}
	if strings.Contains(text, "@") {
		return problem(echo(text) + " is not the name of an account; for a person, add subject=user")
	}
	return parseNamed(r, text)
}

func parseService(r *Requirement, text string) error {
	if name, port, found := strings.Cut(text, ":"); found && isPortNumber(port) {
		host := name
		if namespace, service, found := strings.Cut(name, "/"); found {
			host = service + "." + namespace
		}
		return problem("a Service's name has no port" + didYouMean("service:"+serviceOfHost(name)+" port="+port, "tcp:"+host+":"+port))
	}
	if err := parseNamed(r, text); err != nil {
		return err
	}
	if strings.Contains(r.Name, ".") {
		return problem("a Service's name has no dots" + didYouMean("service:"+serviceOfHost(r.Name), "dns:"+r.Name))
	}
	return checkName("name", r.Name, isLabel)
}

// serviceOfHost turns db.data.svc into data/db.
func serviceOfHost(host string) string {
	if parts := strings.Split(host, "."); len(parts) > 1 {
		return parts[1] + "/" + parts[0]
	}
	return host
}

// parseSelector checks only the alphabet. The syntax is Kubernetes' own, and is left to a validator that can import it.
func parseSelector(r *Requirement, text string) error {
	r.Selector = strings.Join(strings.FieldsFunc(text, isSpace), " ")
	if only(r.Selector, selectorChars) {
		return nil
	}
	if isTemplate(text) {
		return problem(echo(text) + " is not a label selector" + templateAdvice)
	}
	return problem(echo(text) + ` is not a label selector; write app=db,tier=primary, or "tier in (a,b)" in quotes`)
}

func formatSelectable(r Requirement) string {
	if r.Selector == "" {
		return formatNamed(r)
	}
	return formatSelector(r.Selector)
}

func formatSelector(selector string) string {
	if needsQuotes(selector, slices.Concat(ambiguousLabels, storedLabels)) {
		return quote(selector)
	}
	return selector
}

func needsQuotes(selector string, optionNames []string) bool {
	return slices.ContainsFunc(strings.Split(selector, ","), func(term string) bool {
		key, _, found := strings.Cut(term, "=")
		return !found || !only(term, labelChars) || slices.Contains(optionNames, strings.ToLower(key))
	})
}

// ambiguousLabels, like storedLabels, would be read as the options that can follow a selector.
var ambiguousLabels = []string{"in", "min", "on-failure", "node", "condition", "cel", "exists", "generation"}

func checkResource(resource string) error {
	if !isSubdomain(strings.ToLower(resource)) || !only(resource, alphanumeric+"-.") {
		return problem(echo(resource) + " is not a resource; write a plural, kind or short name, with or without .GROUP")
	}
	return nil
}

func parseObject(r *Requirement, text string) (err error) {
	resource, rest, found := strings.Cut(text, "/")
	if !found {
		return problem(echo(text) + " is not RESOURCE[.GROUP]/[NAMESPACE/]NAME, as in persistentvolumeclaims/data")
	}
	if err := checkResource(resource); err != nil {
		return err
	}
	r.Resource = resource
	r.Name, err = cutNamespace(r, rest)
	if err != nil {
		return err
	}
	// RBAC objects, among others, have names such as system:controller:Job.
	return checkName("name", r.Name, func(name string) bool {
		return only(name, alphanumeric+"-_.:@+") && len(name) <= maxName && strings.TrimRight(name, "-.:") == name && name[0] != '-'
	})
}

func formatObject(r Requirement) string { return r.Resource + "/" + formatNamed(r) }

func parseCRD(r *Requirement, text string) error {
	name, version, hasVersion := strings.Cut(text, "/")
	if version, kind, found := strings.Cut(version, "/"); found {
		return problem(echo(text) + " is not NAME[.GROUP][/VERSION]" + didYouMean("crd:"+kind+"."+name+"/"+version))
	}
	if err := checkResource(name); err != nil {
		return err
	}
	r.Name, r.Version = name, version
	if hasVersion {
		return checkName("version", version, isLabel)
	}
	return nil
}

func formatCRD(r Requirement) string {
	if r.Version == "" {
		return r.Name
	}
	return r.Name + "/" + r.Version
}

func parseWebhook(r *Requirement, text string) error {
	if strings.Contains(text, "/") {
		return problem(echo(text) + " is not a valid name; a webhook has no namespace, so name only the configuration or one hook in it")
	}
	r.Name = text
	return checkName("name", text, isSubdomain)
}

func parseAPIService(r *Requirement, text string) error {
	if group, version, found := strings.Cut(text, "/"); found {
		return problem(echo(text) + " is not VERSION.GROUP" + didYouMean("apiservice:"+version+"."+group))
	}
	if !strings.Contains(text, ".") {
		return problem(echo(text) + " is not VERSION.GROUP, as in v1beta1.metrics.k8s.io")
	}
	r.Name = text
	// The core group's APIService is named "v1.".
	return checkName("name", text, func(name string) bool { return name == "v1." || isSubdomain(name) })
}

func parseFile(r *Requirement, text string) error {
	r.Name = text
	return nil
}

func formatFile(r Requirement) string {
	if r.Name == "-" { // bare, it would be a list's bullet
		return quote(r.Name)
	}
	return quoteIfNeeded(r.Name)
}
