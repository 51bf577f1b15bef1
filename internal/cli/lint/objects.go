package lint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/manifest"
	"ready.io/readygate/internal/policy"
	"ready.io/readygate/pkg/requires"
)

// object is the Kubernetes object that a part of a document belongs to.
type object struct {
	kind, name, namespace string
	// builtIn tells a Service from, say, Knative's Service.
	builtIn bool
	fields  manifest.Mapping
	stages  stages
	// outside holds our annotations on the object itself and on its Job template.
	outside []manifest.Entry
	// templates holds our annotations on each of its pod templates, by the template's path.
	templates map[string]manifest.Mapping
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
	l.walk(root, &object{namespace: l.namespace, templates: map[string]manifest.Mapping{}}, nil)
}

// walk looks for objects and pod templates at any depth. path leads from o to n.
func (l *linter) walk(n *yaml.Node, o *object, path []string) {
	if n.Kind == yaml.SequenceNode {
		for i, item := range n.Content {
			l.walk(item, o, append(path, strconv.Itoa(i)))
		}
		return
	}
	m := manifest.AsMapping(n)
	kind, version := m.Text("kind"), m.Text("apiVersion")
	if kind != "" && (m.Get("metadata") != nil || version != "" && len(path) == 0) {
		l.lintObject(m, kind, version, o.namespace)
	} else if m != nil {
		l.walkFields(m, o, path)
	}
}

func (l *linter) lintObject(m manifest.Mapping, kind, version, namespace string) {
	metadata := m.Child("metadata")
	group, _, grouped := strings.Cut(version, "/")
	o := &object{
		kind: kind, name: cmp.Or(metadata.Text("name"), metadata.Text("generateName")),
		namespace: cmp.Or(metadata.Text("namespace"), namespace),
		builtIn:   !grouped || group == "apps" || group == "batch",
		fields:    m, templates: map[string]manifest.Mapping{},
	}
	l.addObject(o, version)
	if (kind == policy.Kind || kind == policy.ClusterKind) && group == v1alpha1.GroupVersion.Group {
		l.lintPolicy(o)
	}
	l.lintNamespaceLabels(o)
	l.walkFields(m, o, nil)
	l.reportOutside(o)
}

func (l *linter) walkFields(m manifest.Mapping, o *object, path []string) {
	metadata, spec := m.Child("metadata"), m.Child("spec")
	annotations := l.lintReadyWhen(o, ours(metadata.Child("annotations")))
	isObject := len(path) == 0 && o.kind != ""
	field := ""
	if len(path) > 0 {
		field = path[len(path)-1]
	}

	switch {
	case isObject && o.is("Pod"), spec.HasList("containers") && !isObject:
		l.lintTemplate(o, path, m)
	case isObject, field == "jobTemplate":
		o.outside = append(o.outside, annotations...)
	case len(annotations) > 0:
		// A patch, or an operator's template, may leave the containers out.
		l.lintTemplate(o, path, m)
	}
	if n := metadata.Get("annotations"); n != nil && n.Kind != yaml.MappingNode && mentionsOurs(n) {
		l.add(positionOf(n), Error, codeInvalid, o, `annotations must be lines of "key: value", with an ordinary space after the colon and no leading "-"`)
	}
	l.reportStrays(o, ours(metadata), "directly under metadata; indent it under metadata.annotations")
	if m.HasList("containers") || spec.HasList("containers") {
		l.reportStrays(o, ours(m.Child("annotations")), "outside metadata; move it to the pod's metadata.annotations")
	}
	for _, e := range ours(metadata.Child("labels")) {
		if isAnnotationKey(e.Key.Value) {
			l.add(positionOf(e.Key), Error, codeLabel, o, e.Key.Value+" has no effect as a label; move it from labels to annotations")
		}
	}
	for _, e := range m {
		switch {
		case e.Key.Value == "podMetadata":
			l.lintAnnotations(o, ours(manifest.AsMapping(e.Value).Child("annotations")), corev1.PodTemplateSpec{})
		case e.Key.Value == "podAnnotations":
			l.lintAnnotations(o, ours(manifest.AsMapping(e.Value)), corev1.PodTemplateSpec{})
		case e.Key.Value != "metadata" && e.Value.Kind != yaml.ScalarNode:
			l.walk(e.Value, o, append(path, e.Key.Value))
		}
	}
}

func ours(m manifest.Mapping) manifest.Mapping {
	return slices.DeleteFunc(slices.Clone(m), func(e manifest.Entry) bool { return !strings.HasPrefix(strings.ToLower(e.Key.Value), names.Prefix) })
}

// isAnnotationKey reports whether key is one of our annotations, or what the parser takes for a slip for one.
// Other keys with our prefix are real labels, such as ready.io/aggregate-to-injector.
func isAnnotationKey(key string) bool {
	_, err := requires.FromAnnotations(map[string]string{key: ""})
	return slices.Contains([]string{names.Requires, names.Timeout, names.OnTimeout, names.StableFor, names.Mode, names.Verdict, names.ReadyWhen, names.FailedWhen, names.ApplyAfter}, key) ||
		err != nil && strings.Contains(err.Error(), "did you mean")
}

func mentionsOurs(n *yaml.Node) bool {
	return strings.Contains(n.Value, names.Prefix) || slices.ContainsFunc(n.Content, mentionsOurs)
}

func (l *linter) reportStrays(o *object, strays manifest.Mapping, where string) {
	for _, e := range strays {
		l.add(positionOf(e.Key), Error, codeMisplaced, o, e.Key.Value+" has no effect "+where)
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
	case o.is("Namespace", "ServiceAccount"):
		advice = "to gate pods that you cannot annotate, write a ReadyPolicy"
	case len(paths) > 0:
		severity, advice = Warning, "unless its controller copies annotations to pods, move it to "+paths[0]+".metadata.annotations"
	}
	for _, e := range o.outside {
		if o.is("Namespace") && slices.ContainsFunc(names.NamespaceLabels, func(label names.NamespaceLabel) bool { return label.Key == e.Key.Value }) {
			continue // lintNamespaceLabels has told
		}
		if !slices.ContainsFunc(paths, func(path string) bool { return o.templates[path].Get(e.Key.Value) != nil }) {
			l.add(positionOf(e.Key), severity, codeMisplaced, o, fmt.Sprintf("%s has no effect on the %s itself; %s", e.Key.Value, o.kind, advice))
		}
	}
}
