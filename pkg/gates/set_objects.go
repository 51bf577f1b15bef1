package gates

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/pkg/requires"
)

// From these numbers on, objects of one resource are read by a list of their namespace, or of the whole cluster.
const (
	listNamespaceFrom = 17
	listClusterFrom   = 200
)

// setObject is what matters of one object of a manifest or a release. Nothing else of it is kept.
type setObject struct {
	objectName // with no namespace if it names none
	group      string
	skip       string // why it is not looked for at all
	elsewhere  bool   // it is in another manifest of the same wait, and only tells of this one's objects

	mayGo     bool
	podLabels labels.Set       // of a workload
	selector  labels.Set       // of a Service
	subjects  []rbacv1.Subject // of a binding
}

// describeObject takes JSON. Fields of an unexpected type count as missing.
func describeObject(object []byte) setObject {
	var o struct {
		metav1.TypeMeta
		Metadata struct {
			Name, GenerateName, Namespace string
			Annotations                   map[string]any
		}
		Subjects []rbacv1.Subject
		Spec     struct {
			Type                    string
			TTLSecondsAfterFinished *int64
			Selector                labels.Set
			Template                struct{ Metadata struct{ Labels labels.Set } }
		}
	}
	_ = json.Unmarshal(object, &o)
	s := setObject{objectName: objectName{o.Kind, o.Metadata.Namespace, o.Metadata.Name}, group: o.GroupVersionKind().Group}
	switch kind := s.ownKind(); {
	case o.Metadata.Annotations[helmHook] != nil || o.Metadata.Annotations[argoHook] != nil:
		s.skip = isHook
	case s.name == "":
		s.skip = "has a generated name"
	case s.name == requires.Every || s.namespace == requires.Every:
		s.skip = "has a name that would stand for other objects"
	case kind == requires.Job:
		s.mayGo = o.Spec.TTLSecondsAfterFinished != nil
	case kind == requires.Deployment, kind == requires.StatefulSet, kind == requires.DaemonSet:
		s.podLabels = o.Spec.Template.Metadata.Labels
	case s.is(services) && o.Spec.Type != "ExternalName":
		s.selector = o.Spec.Selector
	case s.is(roleBindings), s.is(clusterRoleBindings):
		s.subjects = o.Subjects
	}
	s.name = cmp.Or(s.name, o.Metadata.GenerateName)
	return s
}

func (o setObject) is(r Resource) bool { return o.group == r.Group && o.kind == r.Kind }

func (o setObject) resource() schema.GroupResource {
	plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Group: o.group, Kind: o.kind})
	return plural.GroupResource()
}

func (o setObject) ownKind() requires.Kind { return ownKinds[o.resource()].Kind }

// WithObjects gives a manifest: requirement its objects, each as JSON. Those of the wait's other manifests
// tell which of its Services have a workload, and which accounts a binding.
func (q Query) WithObjects(objects, others [][]byte) Query {
	q.set.objects = nil
	for i, object := range slices.Concat(objects, others) {
		o := describeObject(object)
		if o.elsewhere = i >= len(objects); !o.elsewhere || o.podLabels != nil || o.subjects != nil {
			q.set.objects = append(q.set.objects, o)
		}
	}
	return q
}

// WithTests gives the objects of a manifest or a release rules, in place of their default readiness.
// Each is an object: requirement, whose name is ignored.
func (q Query) WithTests(tests []requires.Requirement) Query {
	q.set.tests = tests
	return q
}

func (c *check) manifest(context.Context) (Result, error) {
	return c.expand("the manifest", c.set.objects), nil
}

// expand leaves each object to a part, or many of a kind to one.
func (c *check) expand(what string, objects []setObject) Result {
	if len(objects) > maxSetSize {
		return c.tooMany(what)
	}
	result := ready()
	var parts []part
	for _, m := range c.membersOf(objects) {
		if m.skip != "" {
			result.Children = append(result.Children, Child{Requirement: m.String(), Result: ready(), Idle: m.skip})
		} else {
			parts = append(parts, m.part)
		}
	}
	if !slices.ContainsFunc(parts, func(p part) bool { return !p.mayGo }) {
		// Nothing else shows that the set was ever applied.
		for i := range parts {
			parts[i].mayGo = false
		}
	}
	if len(parts) == 0 {
		return hopeless(waiting("EmptySet", "%s has no object to wait for", what).withHint("Hooks, and objects with a generated name, do not count."))
	}
	for _, test := range c.set.tests {
		if !slices.ContainsFunc(objects, func(o setObject) bool { return o.isMeantBy(test) }) {
			result.Notes = append(result.Notes, Note{Warning: true, Reason: "UnusedTest", Message: fmt.Sprintf("%s has no %s to test", what, test.Resource)})
		}
	}
	// What the others rest on comes first, and so does its cause in a short message.
	rank := func(p part) int {
		return slices.Index([]requires.Kind{requires.Job, requires.DaemonSet, requires.StatefulSet, requires.Deployment}, p.Kind)
	}
	slices.SortStableFunc(parts, func(a, b part) int { return rank(b) - rank(a) })
	c.members = gather(gather(parts, listNamespaceFrom, false), listClusterFrom, true)
	return result
}

type member struct {
	part
	skip string
}

// membersOf says what is asked of each object. Of two with one name the later counts, as when they are applied.
func (c *check) membersOf(objects []setObject) (members []member) {
	bound := map[account]bool{}
	workloads := map[string][]setObject{}
	last := map[string]int{}
	objects = slices.Clone(objects)
	for i := range objects {
		o := &objects[i]
		o.namespace = cmp.Or(o.namespace, c.namespace)
		if o.skip != "" {
			continue
		}
		for _, s := range o.subjects {
			// A bare rbac: sees no RoleBinding in another namespace.
			if a := (account{cmp.Or(s.Namespace, o.namespace), s.Name}); s.Kind == rbacv1.ServiceAccountKind && (o.is(clusterRoleBindings) || a.namespace == o.namespace) {
				bound[a] = true
			}
		}
		if o.podLabels != nil && o.objectName != c.set.own {
			workloads[o.namespace] = append(workloads[o.namespace], *o)
		}
		if !o.elsewhere {
			last[fmt.Sprint(o.group, o.objectName)] = i
		}
	}
	for i, o := range objects {
		if o.elsewhere || o.skip == "" && last[fmt.Sprint(o.group, o.objectName)] != i {
			continue
		}
		m := member{part{Requirement: ownKinds[o.resource()], setFacts: setFacts{mayGo: o.mayGo}}, o.skip}
		for _, w := range workloads[o.namespace] {
			if len(o.selector) > 0 && o.selector.AsSelectorPreValidated().Matches(w.podLabels) {
				m.backers = append(m.backers, w.objectName)
			}
		}
		switch test := slices.IndexFunc(c.set.tests, o.isMeantBy); {
		case o.objectName == c.set.own && m.Kind != "":
			m.skip = "is the waiting pod's own"
		case test >= 0:
			m.Requirement, m.setFacts = c.set.tests[test], setFacts{}
		case len(m.backers) > 0:
			m.Kind = requires.Service
		case o.is(serviceAccounts) && bound[account{o.namespace, o.name}]:
			m.Kind = requires.RBAC
		}
		if m.Kind = cmp.Or(m.Kind, requires.Object); m.Kind == requires.Object {
			m.Resource = o.kind + "." + cmp.Or(o.group, "v1")
		}
		if m.Name = o.name; !slices.Contains(clusterKinds, m.Kind) {
			m.Namespace = o.namespace
		}
		members = append(members, m)
	}
	return members
}

func (o setObject) isMeantBy(test requires.Requirement) bool {
	name, group, _ := strings.Cut(strings.ToLower(test.Resource), ".")
	return (strings.EqualFold(name, o.kind) || name == o.resource().Resource) && (group == "" || group == o.group)
}

// gather replaces each group of parts that differ only in their names, if it is that large, with one for "*".
func gather(parts []part, from int, acrossNamespaces bool) (gathered []part) {
	keys := make([]string, len(parts))
	groups := map[string][]objectName{}
	for i, p := range parts {
		// These make requests of their own for each object, which should run side by side.
		if p.only != nil || p.mayGo || p.Kind == requires.Service || p.Kind == requires.RBAC || slices.Contains(clusterKinds, p.Kind) {
			continue
		}
		name := objectName{namespace: p.Namespace, name: p.Name}
		if p.Name = ""; acrossNamespaces {
			p.Namespace = ""
		}
		keys[i] = p.Namespace + " " + p.String()
		groups[keys[i]] = append(groups[keys[i]], name)
	}
	for i, p := range parts {
		switch group, open := groups[keys[i]]; {
		case keys[i] == "" || open && len(group) < from:
			gathered = append(gathered, p)
		case open:
			if p.Name, p.only = requires.Every, group; acrossNamespaces {
				p.Namespace = requires.Every
			}
			gathered = append(gathered, p)
			delete(groups, keys[i])
		}
	}
	return gathered
}
