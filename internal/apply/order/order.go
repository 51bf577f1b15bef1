// Package order works out what each object of a manifest must wait for before it is applied. It does no I/O, and its
// answer does not depend on the order of the input.
package order

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/internal/manifest"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// Plan is the order of one manifest.
type Plan struct {
	// Steps are sorted by stage, and then by name.
	Steps []*Step
	// Notes tell of objects that are left out, or that a hook does not get to see.
	Notes []string
}

// Step is the applying of one object.
type Step struct {
	ID
	Version string
	JSON    []byte
	// Stage is 1 for a step that follows no other, and otherwise one more than the highest stage that it follows.
	Stage int
	After []Dependency

	content
	// uses has what the object cannot work without. Unlike After, it may have loops, and it leaves out hooks.
	uses []*Step
}

// Dependency is met once its steps are applied, and its condition, if it has one, holds after that.
type Dependency struct {
	Steps     []*Step
	Condition *Condition
	Why       string
}

// Condition is something that only the cluster can tell. It holds when all its parts do.
type Condition struct {
	// Text is a clause, such as "CRD widgets.example.com serves v1". Conditions with the same Text and Namespace are the same.
	Text         string
	Requirements []requires.Requirement
	// Namespace is that of the requirements that name none.
	Namespace string
	// Served is a kind that discovery must list.
	Served schema.GroupVersionKind
	// Loaded is a webhook configuration or a CRD whose last change the API server must have loaded.
	Loaded gates.Ref
	// Drained is a Service whose old pods must have stopped serving.
	Drained gates.Ref
	// Needs are steps without which it cannot come to hold, though it may be checked before they are applied.
	Needs []*Step
	// OpenEnded says that the manifest does not show all that it takes.
	OpenEnded bool
}

// ID names an object. Namespace is empty if the kind is known to have none.
type ID struct {
	schema.GroupKind
	Namespace, Name string
}

func (id ID) String() string { return id.Kind + " " + gates.JoinNonEmpty("/", id.Namespace, id.Name) }

// Target is what the order needs to know of where the manifest goes.
type Target struct {
	// Namespace is that of the objects that name none.
	Namespace string
	// NamespaceLabels has those of the namespaces that exist already, as far as they are known.
	NamespaceLabels map[string]labels.Set
}

// planner is a manifest with its indexes.
type planner struct {
	Target
	steps       []*Step
	byID        map[ID]*Step
	kinds       []schema.GroupKind // the keys of byKind, in order
	byKind      map[schema.GroupKind][]*Step
	definitions map[schema.GroupKind]*Step
	workloads   map[string][]*Step // by namespace
	bindings    map[string][]*Step // by the user or group that they name
	accounts    map[ID]*account
	issuedBy    map[ID][]*Step     // Certificates, by their Secret
	issuers     map[string][]*Step // workloads, by the API group of the Certificates that they issue
	// preferred are the dependencies that give way if they would close a loop.
	preferred []preference
	notes     []string
}

type preference struct {
	step *Step
	Dependency
}

// Of returns the order, a *LoopError if there is none, or an error about an object that cannot be applied.
func Of(objects []manifest.Object, target Target) (*Plan, error) {
	p := &planner{Target: target}
	if err := p.read(objects); err != nil {
		return nil, err
	}
	p.indexBindings()
	p.indexCertificates()
	webhooks := p.webhooks()
	served := map[schema.GroupVersionKind]*Dependency{}
	for _, s := range p.steps {
		s.follow(p.find(kindOf(gates.Namespaces), "", s.Namespace), "its namespace")
		p.followReferences(s, webhooks)
		if err := cmp.Or(p.followKind(s, served), p.followAnnotation(s, webhooks)); err != nil {
			return nil, fmt.Errorf("%s: %w", s, err)
		}
	}
	// What is certain goes first, so that only guesses give way.
	var guesses []guess
	for _, w := range webhooks {
		guesses = append(guesses, p.followWebhook(w))
	}
	for _, preferred := range p.preferred {
		preferred.step.followWithoutLoop(preferred.Dependency)
	}
	for _, g := range guesses {
		p.followGuess(g)
	}
	if err := assignStages(p.steps); err != nil {
		return nil, err
	}
	slices.SortStableFunc(p.steps, func(a, b *Step) int { return a.Stage - b.Stage })
	slices.Sort(p.notes)
	return &Plan{Steps: p.steps, Notes: slices.Compact(p.notes)}, nil
}

func (p *planner) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

// find returns the one object of that name, or none.
func (p *planner) find(kind schema.GroupKind, namespace, name string) []*Step {
	if s := p.byID[ID{kind, namespace, name}]; s != nil {
		return []*Step{s}
	}
	return nil
}

// Names returns the name of each step.
func Names(steps []*Step) []string {
	names := make([]string, len(steps))
	for i, s := range steps {
		names[i] = s.String()
	}
	return names
}
