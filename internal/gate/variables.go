package gate

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ready.io/readygate/internal/format/gateargs"
)

// variables keeps this process's environment as the kubelet would set it now. Checks, drivers and commands all read it there.
type variables struct {
	dir         string
	definitions []gateargs.Definition
	atStart     map[string]string

	versions []string          // of the sources, when they were last read
	values   map[string]string // what they gave then
}

func newVariables(dir string) *variables {
	v := &variables{dir: dir, definitions: gateargs.ParseDefinitions(os.Getenv(gateargs.DefinitionsVariable)), atStart: map[string]string{}}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		v.atStart[name] = value
		if name == gateargs.DefinitionsVariable || strings.HasPrefix(name, gateargs.TemplatePrefix) {
			_ = os.Unsetenv(name) // the app does not have it, so its commands should not
		}
	}
	// A value that the process was given counts until its source changes, since a wrapper may have filled it in.
	v.values = v.readValues(v.hadAtStart)
	return v
}

func (v *variables) hadAtStart(name string) bool {
	_, set := v.atStart[name]
	return set
}

// refresh returns the names of the variables that have changed.
func (v *variables) refresh() (changed []string) {
	versions := v.readVersions()
	if slices.Equal(versions, v.versions) {
		return nil
	}
	values := v.readValues(func(string) bool { return true })
	if !slices.Equal(versions, v.readVersions()) {
		return nil // a user and a password may be of different versions
	}
	v.versions = versions
	return v.apply(values)
}

func (v *variables) apply(values map[string]string) (changed []string) {
	for name, value := range values {
		if old, known := v.values[name]; !known || old != value {
			_ = os.Setenv(name, value) // it refuses only what no container could be given
			changed = append(changed, name)
		}
	}
	for name := range v.values {
		if _, remains := values[name]; !remains {
			_ = os.Unsetenv(name)
			changed = append(changed, name)
		}
	}
	v.values = values
	slices.Sort(changed)
	return changed
}

// readVersions relies on the kubelet, which points ..data at a new folder for each change.
func (v *variables) readVersions() (versions []string) {
	for _, d := range v.definitions {
		if d.Source != "" {
			version, _ := os.Readlink(filepath.Join(v.dir, d.Source, "..data"))
			versions = append(versions, version)
		}
	}
	return versions
}

// readValues follows the kubelet: a later definition wins, unless its key is missing.
func (v *variables) readValues(wanted func(name string) bool) map[string]string {
	values := map[string]string{}
	readKey := func(name, source, key string) {
		if data, err := os.ReadFile(filepath.Join(v.dir, source, "..data", key)); err == nil && wanted(name) {
			values[name] = string(data)
		}
	}
	for _, d := range v.definitions {
		switch {
		case d.Template != "":
			values[d.Name] = v.expand(v.atStart[d.Template], values)
		case d.Key != "":
			readKey(d.Name, d.Source, d.Key)
		case d.Source != "":
			keys, _ := os.ReadDir(filepath.Join(v.dir, d.Source, "..data"))
			for _, key := range keys {
				readKey(d.Name+key.Name(), d.Source, key.Name())
			}
		case v.hadAtStart(d.Name):
			values[d.Name] = v.atStart[d.Name]
		}
	}
	return values
}

var kubeletReference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand leaves a reference as it is unless an earlier definition, or a Service, gives it a value.
func (v *variables) expand(template string, earlier map[string]string) string {
	return kubeletReference.ReplaceAllStringFunc(template, func(match string) string {
		if match == "$$" {
			return "$"
		}
		name := match[len("$(") : len(match)-len(")")]
		if value, set := earlier[name]; set {
			return value
		}
		if v.hadAtStart(name) && !slices.ContainsFunc(v.definitions, func(d gateargs.Definition) bool { return d.Name == name }) {
			return v.atStart[name]
		}
		return match
	})
}
