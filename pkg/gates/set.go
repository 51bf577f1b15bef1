package gates

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/requires"
)

const (
	// maxSetSize bounds the objects of a manifest or a release, and the matches of "*".
	maxSetSize  = 10000
	maxSetNotes = 8

	isHook = "is a hook"
)

// Child is one of the objects that a set stands for.
type Child struct {
	// Requirement is one that asks the same of this object alone.
	Requirement string
	// Result has no State while the object has not been checked.
	Result Result
	// Idle, if set, says why the object is not waited for.
	Idle string
}

// setFacts are the facts of a set, and of its parts.
type setFacts struct {
	member  bool                   // it is a part of a manifest, a release or a namespace
	own     objectName             // the waiter's own workload or pod, which a set leaves out
	tests   []requires.Requirement // rules for custom resources
	objects []setObject            // of a manifest
	only    []objectName           // the matches of "*" that count, each of which must exist
	servers bool                   // the part of a namespace that is served from it
	backers []objectName           // the workloads behind a Service
	mayGo   bool                   // a Job that is deleted when it has finished
}

type objectName struct{ kind, namespace, name string }

// part is a query that a set leaves the rest of its answer to, before it is bound to the waiter.
type part struct {
	requires.Requirement
	setFacts
}

// inSet is true where an object was not asked for by name, so that one which is meant to be idle does not block.
func (c *check) inSet() bool { return c.set.member || c.matched }

func idle(why string, args ...any) Result {
	result := ready()
	result.idle = fmt.Sprintf(why, args...)
	return result
}

// bindParts applies to each part the tenancy rules that its waiter would meet by asking for it directly.
func (c *check) bindParts(parts []part) []Query {
	waiter := Waiter{Namespace: c.home, Account: c.asker.name}
	if c.forPod {
		waiter.Pod = "any"
	}
	policy := c.policy
	policy.RouteDelay = c.routeDelay
	queries := make([]Query, len(parts))
	for i, p := range parts {
		if p.OnFailure = c.r.OnFailure; p.Kind != requires.Namespace {
			p.OnFailure = strings.TrimSuffix(c.onFailure(), "wait")
		}
		q := Bind(p.Requirement, waiter, policy)
		p.member, p.own = true, cmp.Or(p.own, q.set.own)
		if q.set = p.setFacts; c.r.Kind == requires.Namespace {
			// The right to list a namespace's workloads has been checked once for all of them.
			q.asker, q.admitted, q.inOwnNamespace = account{}, c.mayQuote, c.inOwnNamespace
		}
		queries[i] = q
	}
	return queries
}

// asChild names the result of one object.
func (c *check) asChild(result Result) Child {
	r := c.r
	r.Namespace, r.OnFailure = c.namespace, ""
	if c.target.resource != (Resource{}) {
		r.Namespace = c.target.namespace
		if r.Resource != "" {
			r.Resource = c.target.resource.GroupResource().String()
		}
	}
	if result.emptyRole {
		r.Kind, r.Resource = requires.Object, serviceAccounts.Resource
	}
	r.Test.Exists = r.Test.Exists || result.existsOnly != ""
	return Child{Requirement: r.String(), Result: result, Idle: result.idle}
}

// joinSet puts the objects of a set, however they were divided among its parts, under one result.
func (q Query) joinSet(own Result, parts []Result) Result {
	children := slices.Clone(own.Children)
	workloads := 0
	for i, part := range parts {
		switch {
		case part.subject == "" && part.State != "" && (part.State == Ready || len(part.Children) > 0):
			children, workloads = append(children, part.Children...), workloads+part.workloads
		default:
			children = append(children, Child{Requirement: cmp.Or(part.subject, own.partNames[i]), Result: part, Idle: part.idle})
		}
	}
	result := together(children, 0)
	if own.State != Ready {
		result.State, result.Reason, result.Hint, result.Cause = own.State, own.Reason, own.Hint, Cause{}
		result.Message = strings.TrimSuffix(own.Message+"; "+result.Message, "; ")
	}
	result.Notes = append(slices.Clone(own.Notes), result.Notes...)
	if q.r.Kind == requires.Namespace && !q.set.member && result.State == Ready && workloads == 0 {
		return waiting("NoWorkloads", "namespace %s has no Deployment, StatefulSet, DaemonSet or Job to wait for", q.namespace).
			withHint("Install them, or check the name with: kubectl get namespaces")
	}
	if result.State == Ready {
		result.Evidence = evidence([]string{own.Evidence, result.Evidence})
	}
	return result
}

// together holds when all children do or, if needed is set, that many that are not idle.
func together(children []Child, needed int) Result {
	var blockers, working []Result
	for _, child := range children {
		switch r := child.Result; {
		case r.State != Ready:
			r.Message = child.Requirement + ": " + r.Message
			blockers = append(blockers, r)
		case child.Idle == "":
			working = append(working, r)
		}
	}
	var result Result
	switch mayWork := len(working) + countOf(blockers, Waiting); {
	case needed == 0 && len(blockers) == 0:
		result = AllOf(working...)
	case needed == 0:
		result = AllOf(blockers...)
		result.Message = fmt.Sprintf("%d of %s not ready: %s", len(blockers), sanitize.Count(len(children), "object"), result.Message)
	case len(working) >= needed:
		result = AllOf(working[:needed]...)
	case len(blockers) == 0:
		result = waiting("TooFewMatches", "%d of the %d objects required are there and not idle", len(working), needed).withHint("Create more, or lower min=.")
	default:
		result = AllOf(blockers...)
		result.Message = fmt.Sprintf("%d of the %d objects required are ready: %s", len(working), needed, result.Message)
		if mayWork >= needed {
			result.State = Waiting
		}
	}
	result.Children, result.Notes = children, notesOf(children)
	if result.State == Ready {
		result.Notes = append(result.Notes, leftOut(children)...)
	}
	return result
}

func countOf(results []Result, state State) (n int) {
	for _, r := range results {
		if r.State == state {
			n++
		}
	}
	return n
}

func notesOf(children []Child) (notes []Note) {
	for _, child := range children {
		for _, note := range child.Result.Notes {
			if len(notes) < maxSetNotes && !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	return notes
}

// leftOut says what a pass does not vouch for.
func leftOut(children []Child) (notes []Note) {
	var idlers, kinds []string
	unruled := 0
	for _, child := range children {
		if child.Idle != "" {
			idlers = append(idlers, child.Requirement+" "+child.Idle)
		} else if kind := child.Result.existsOnly; kind != "" {
			if unruled++; !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	if unruled > 0 {
		notes = append(notes, Note{Reason: "ExistenceOnly", Message: fmt.Sprintf(
			"%s checked only for existence, for lack of a readiness rule: %s", sanitize.Count(unruled, "object"), sanitize.FirstFew(kinds, ", "))})
	}
	if len(idlers) > 0 {
		notes = append(notes, Note{Reason: "NotWaitedFor", Message: fmt.Sprintf(
			"%s not waited for: %s", sanitize.Count(len(idlers), "object"), sanitize.FirstFew(idlers, "; "))})
	}
	return notes
}

func (c *check) tooMany(what string) Result {
	return hopeless(waiting("TooManyObjects", "%s has more than %d objects", what, maxSetSize).withHint("Wait for smaller sets."))
}
