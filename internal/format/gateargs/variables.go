package gateargs

import "strings"

// The kubelet sets a container's variables once, but keeps its volumes current. So the Secrets and ConfigMaps behind the
// gate's variables are also mounted, and a list of definitions tells the gate how to work the values out again.
const (
	// SourcesDir has a folder for each of those Secrets and ConfigMaps.
	SourcesDir = "/readygate-variables"
	// DefinitionsVariable holds the list. It has names and no values.
	DefinitionsVariable = "READYGATE_VARIABLES"
	// TemplatePrefix starts the name of a variable that holds another's value before the kubelet has expanded it.
	TemplatePrefix = "READYGATE_TEMPLATE_"
)

// RestartVariable says how long checks may block before the gate exits, to be started again with values that it cannot
// read anew by itself. It is not an argument, because some webhooks that wrap a command sign its arguments.
const RestartVariable = "READYGATE_RESTART_AFTER"

// Definition is one entry of a container's envFrom or env. With only a Name, it is a variable that cannot change.
type Definition struct {
	// Name is the prefix, for an entry of envFrom.
	Name string
	// Source is a folder in SourcesDir. Without a Key, all of its keys are variables.
	Source, Key string
	// Template names the variable that holds the text to expand.
	Template string
}

// EncodeDefinitions returns the value of DefinitionsVariable. None of the fields can hold "=" or a line end.
func EncodeDefinitions(all []Definition) string {
	var lines []string
	for _, d := range all {
		lines = append(lines, strings.TrimRight(strings.Join([]string{d.Name, d.Source, d.Key, d.Template}, "="), "="))
	}
	return strings.Join(lines, "\n")
}

// ParseDefinitions undoes EncodeDefinitions.
func ParseDefinitions(text string) (all []Definition) {
	for line := range strings.Lines(text) {
		var fields [4]string
		copy(fields[:], strings.Split(strings.TrimSuffix(line, "\n"), "="))
		all = append(all, Definition{Name: fields[0], Source: fields[1], Key: fields[2], Template: fields[3]})
	}
	return all
}
