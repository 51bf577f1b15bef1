package lint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"ready.io/readygate/internal/deadlock"
	"ready.io/readygate/internal/format/names"
)

// object is the Kubernetes object that a part of a document belongs to.
type object struct {
	kind, name, namespace string
	// builtIn tells a Service from, say, Knative's Service.
	builtIn bool
	fields  mapping
	stage   *deadlock.Stage
	// outside holds our annotations on the object itself and on its Job template.
	outside []entry
	// templates holds our annotations on each of its pod templates, by the template's path.
	templates map[string]mapping
}

func (o *object) String() string {
	if o.kind == "" || o.name == "" {
		return o.kind
	}
	return o.kind + "/" + o.name
}

func (o *object) is(kinds ...string) bool { return o.builtIn && slices.Contains(kinds, o.kind) }

func (l *linter) lintDocument(root *yaml.Node) {
	// Values files and the like belong to no object.
	l.walk(root, &object{namespace: l.namespace, templates: map[string]mapping{}}, nil)
}

// walk looks for objects and pod templates at any depth. path leads from o to n.
func (l *linter) walk(n *yaml.Node, o *object, path []string) {
	if n = resolve(n); n.Kind == yaml.SequenceNode {
		for i, item := range n.Content {
			l.walk(item, o, append(path, strconv.Itoa(i)))
		}
		return
	}
	m := asMapping(n)
	kind, version := m.text("kind"), m.text("apiVersion")
	// The API leaves the kind out of the items of a PodList.
	if kind == "" && len(path) == 2 && path[0] == "items" && strings.HasSuffix(o.kind, "List") {
		kind, version = strings.TrimSuffix(o.kind, "List"), o.fields.text("apiVersion")
	}
	if kind != "" && (m.get("metadata") != nil || version != "" && len(path) == 0) {
		l.lintObject(m, kind, version, o.namespace)
	} else if m != nil {
		l.walkFields(m, o, path)
	}
}

func (l *linter) lintObject(m mapping, kind, version, namespace string) {
	metadata := m.child("metadata")
	group, _, grouped := strings.Cut(version, "/")
	o := &object{
		kind: kind, name: cmp.Or(metadata.text("name"), metadata.text("generateName")),
		namespace: cmp.Or(metadata.text("namespace"), namespace),
		builtIn:   !grouped || group == "apps" || group == "batch",
		fields:    m, templates: map[string]mapping{},
	}
	l.addObject(o, version)
	l.walkFields(m, o, nil)
	l.reportOutside(o)
}

func (l *linter) walkFields(m mapping, o *object, path []string) {
	metadata, spec := m.child("metadata"), m.child("spec")
	annotations := ours(metadata.child("annotations"))
	isObject := len(path) == 0 && o.kind != ""
	field := ""
	if len(path) > 0 {
		field = path[len(path)-1]
	}

	switch {
	case isObject && o.is("Pod"), spec.hasList("containers") && !isObject:
		l.lintTemplate(o, path, m)
	case isObject, field == "jobTemplate":
		o.outside = append(o.outside, annotations...)
	case len(annotations) > 0:
		// A patch, or an operator's template, may leave the containers out.
		l.lintTemplate(o, path, m)
	}
	if n := metadata.get("annotations"); n != nil && n.Kind != yaml.MappingNode && mentionsOurs(n) {
		l.add(positionOf(n), Error, CodeInvalid, o, `annotations must be lines of "key: value", with an ordinary space after the colon and no leading "-"`)
	}
	l.reportStrays(o, ours(metadata), "directly under metadata; indent it under metadata.annotations")
	if m.hasList("containers") || spec.hasList("containers") {
		l.reportStrays(o, ours(m.child("annotations")), "outside metadata; move it to the pod's metadata.annotations")
	}
	for _, e := range ours(metadata.child("labels")) {
		if e.key.Value != names.GatedLabel {
			l.add(positionOf(e.key), Error, CodeLabel, o, e.key.Value+" has no effect as a label; move it from labels to annotations")
		}
	}
	for _, e := range m {
		switch {
		case e.key.Value == "podMetadata":
			l.lintAnnotations(o, ours(asMapping(e.value).child("annotations")), nil)
		case e.key.Value == "podAnnotations":
			l.lintAnnotations(o, ours(asMapping(e.value)), nil)
		case e.key.Value != "metadata" && e.value.Kind != yaml.ScalarNode:
			l.walk(e.value, o, append(path, e.key.Value))
		}
	}
}

func ours(m mapping) mapping {
	return slices.DeleteFunc(slices.Clone(m), func(e entry) bool { return !strings.HasPrefix(strings.ToLower(e.key.Value), names.Prefix) })
}

func mentionsOurs(n *yaml.Node) bool {
	return strings.Contains(n.Value, names.Prefix) || slices.ContainsFunc(n.Content, mentionsOurs)
}

func (l *linter) reportStrays(o *object, strays mapping, where string) {
	for _, e := range strays {
		l.add(positionOf(e.key), Error, CodeMisplaced, o, e.key.Value+" has no effect "+where)
	}
}

// reportOutside flags annotations that reach no pod. Many charts copy
// annotations to the workload as well as its template, which is harmless.
func (l *linter) reportOutside(o *object) {
	paths := slices.Sorted(maps.Keys(o.templates))
	severity, advice := Note, "only pods wait"
	switch {
	case o.is("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job"):
		severity, advice = Error, "move it to spec.template.metadata.annotations"
	case o.is("CronJob"):
		severity, advice = Error, "move it to spec.jobTemplate.spec.template.metadata.annotations"
	case len(paths) > 0:
		severity, advice = Warning, "unless its controller copies annotations to pods, move it to "+paths[0]+".metadata.annotations"
	}
	for _, e := range o.outside {
		if !slices.ContainsFunc(paths, func(path string) bool { return o.templates[path].get(e.key.Value) != nil }) {
			l.add(positionOf(e.key), severity, CodeMisplaced, o, fmt.Sprintf("%s has no effect on the %s itself; %s", e.key.Value, o.kind, advice))
		}
	}
}
