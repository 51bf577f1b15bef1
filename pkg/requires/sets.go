package requires

import (
	"strings"
)

// Every is the Name that matches all objects, and the Namespace that stands for all.
const Every = "*"

// IsSet reports whether r stands for any number of objects.
func (r Requirement) IsSet() bool {
	k := kindNamed(string(r.Kind))
	return k != nil && (k.isSet || r.matchesEvery())
}

// matchesEvery is false for a kind whose Name is no object's, such as that of a file.
func (r Requirement) matchesEvery() bool {
	return r.Name == Every && r.Kind != RBAC && r.Kind != Manifest && r.Kind != DryRun
}

var (
	namespaceTarget = target{usage: "NAME", parse: parseNamespace, format: formatNamed}
	releaseTarget   = target{usage: "[NAMESPACE/]RELEASE", namespaced: true, parse: parseNamed, format: formatNamed}
	pathTarget      = target{usage: "PATH", literal: true, parse: parseFile, format: formatFile}

	selectorOption = option{name: "selector", usage: "LABEL=VALUE", shape: nameOrLabels, set: setSelector,
		format: func(r *Requirement) []string {
			return when(r.Name == Every && r.Selector != "", formatSelector(r.Selector))
		}}
	minMatchesOption = option{name: "min", usage: "NUMBER", set: setMinMatches, format: formatMin}
	versionOption    = option{name: "version", usage: "VERSION", set: setVersion,
		format: func(r *Requirement) []string { return when(r.Version != "", r.Version) }}

	// A set gives up by default.
	setFailureOption = choice("on-failure", func(r *Requirement) *string { return &r.OnFailure }, "fail", "wait", "fail", "start")
	recursiveOption  = toggle("recursive", func(r *Requirement) *bool { return &r.Manifest.Recursive }, "true", "false")
	kustomizeOption  = toggle("kustomize", func(r *Requirement) *bool { return &r.Manifest.Kustomize }, "true", "false")
)

// orEvery lets * stand in for a target's name.
func orEvery(t target) target {
	named := t.parse
	t.matchesAll = true
	t.parse = func(r *Requirement, text string) error {
		before, isEvery := strings.CutSuffix(text, Every)
		if !isEvery || before != "" && !strings.HasSuffix(before, "/") {
			if strings.Contains(text, Every) {
				return problem(`"*" stands only for a whole name; choose among objects with selector=, and among namespaces with in=*`)
			}
			return named(r, text)
		}
		if before == "" && strings.HasPrefix(t.usage, "RESOURCE") {
			return problem("say which resource; write " + string(r.Kind) + ":RESOURCE[.GROUP]/*")
		}
		err := named(r, before+"x")
		r.Name = Every
		return err
	}
	format := t.format
	t.format = func(r Requirement) string {
		if r.Name == Every {
			r.Namespace, r.Selector = "", "" // they are spelt as options
		}
		return format(r)
	}
	return t
}

func parseNamespace(r *Requirement, text string) error {
	r.Name = text
	return checkName("namespace", text, isLabel)
}

func setSelector(r *Requirement, value string) error {
	if r.Name != Every {
		return problem(`it chooses among all objects; write "*" for the name`)
	}
	return parseSelector(r, value)
}

func setMinMatches(r *Requirement, value string) error {
	if r.Name != Every {
		return problem(`it counts the matches of "*"; write that for the name, or leave min= out`)
	}
	return setMin(r, value)
}

func setVersion(r *Requirement, value string) error {
	if !only(value, alphanumeric+"-_.+") || strings.IndexAny(value, alphanumeric) != 0 || len(value) > maxName {
		return problem(echo(value) + " is not one version; write that of the chart or the app, such as 1.2.3, and no range")
	}
	r.Version = value
	return nil
}

func checkManifest(r Requirement) error {
	if r.Manifest.Kustomize && r.Manifest.Recursive {
		return problem("a kustomization names its own files; leave recursive= out")
	}
	return nil
}
