package gates

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"ready.io/readygate/pkg/requires"
)

var errTooMany = errors.New("too many matches")

// match is as much of a listed object as it takes to tell whether it counts.
type match struct {
	metav1.ObjectMeta `json:"metadata"`
}

// everyMatch answers "*" from one list, of which it holds one object at a time.
func (c *check) everyMatch(ctx context.Context, row kind) (Result, error) {
	missing := map[objectName]bool{}
	for _, name := range c.set.only {
		missing[c.nameOf(name.namespace, name.name)] = true
	}
	c.memo = &memo{}
	var children []Child
	all := c.target.matching(c.r.Selector)
	all.MetadataOnly = c.r.Test.Exists || slices.Contains([]requires.Kind{requires.Absent, requires.ConfigMap, requires.Secret}, c.r.Kind)
	err := c.cluster.List(ctx, all, func(item []byte) error {
		var m match
		if err := json.Unmarshal(item, &m); err != nil {
			return err
		}
		name := c.nameOf(m.Namespace, m.Name)
		if c.set.only != nil && !missing[name] || c.set.only == nil && !c.counts(&m, item) {
			return nil
		}
		if delete(missing, name); len(children) == maxSetSize {
			return errTooMany
		}
		children = append(children, c.checkMatch(ctx, row, name, item))
		return nil
	})
	switch {
	case errors.Is(err, errTooMany):
		return c.tooMany("the list"), nil
	case apierrors.IsForbidden(err) && c.set.only != nil:
		return c.oneByOne(), nil
	case err != nil:
		return Result{}, whileTrying(c.target.permission("list"), err)
	}
	for _, name := range c.set.only {
		if name = c.nameOf(name.namespace, name.name); missing[name] {
			one := c.forMatch(name, nil)
			children = append(children, one.asChild(notFound(one.target)))
		}
	}

	if len(children) == 0 && c.r.Kind != requires.Absent && !c.set.member {
		return waiting(reasonNoMatch, "no %s matches", c.target.resource.Kind).withHint("Check the labels and the namespace: %s", c.listCommand()), nil
	}
	result := together(children, c.r.Min)
	for _, child := range children {
		if child.Idle != isHook { // a hook may be all there is of a release so far
			result.workloads++
		}
	}
	if c.forPod && !c.set.member {
		result.Children = nil // no verdict shows them
	}
	return result, nil
}

func (c *check) nameOf(namespace, name string) objectName {
	r := c.target.resource.ref(namespace, name)
	return objectName{r.resource.Kind, r.namespace, r.name}
}

// counts leaves out the waiter's own, and what has done its work or been replaced.
func (c *check) counts(m *match, item []byte) bool {
	owner := metav1.GetControllerOfNoCopy(m)
	switch {
	case c.nameOf(m.Namespace, m.Name) == c.set.own:
		return false
	case c.r.Kind == requires.Job:
		return m.DeletionTimestamp == nil && (!c.set.member || owner == nil || owner.Kind != "CronJob")
	case c.r.Kind == requires.Pod:
		var p podState
		return json.Unmarshal(item, &p) != nil || !p.replaced() && p.Status.Phase != corev1.PodSucceeded
	}
	return true
}

func (c *check) forMatch(name objectName, item []byte) *check {
	one := *c
	one.r.Name, one.r.Selector, one.r.Min, one.r.All = name.name, "", 0, false
	one.namespace, one.target = name.namespace, c.target.resource.ref(name.namespace, name.name)
	one.matched, one.listed = true, item
	return &one
}

func (c *check) checkMatch(ctx context.Context, row kind, name objectName, item []byte) Child {
	one := c.forMatch(name, item)
	result, err := row.check(one, ctx)
	if err != nil {
		result = c.explain(err)
	}
	return one.asChild(one.giveUp(result))
}

// oneByOne is for a caller who may read objects but not list them.
func (c *check) oneByOne() Result {
	for _, name := range c.set.only {
		r := c.r
		r.Namespace, r.Name = name.namespace, name.name
		c.members = append(c.members, part{Requirement: r})
	}
	return ready()
}

func (c *check) listCommand() string {
	flags := []string{"--all-namespaces"}
	if c.target.namespace != "" || !c.target.resource.Namespaced {
		flags = inNamespace(c.target.namespace)
	}
	return command("kubectl", flags, []string{"get", c.target.resource.GroupResource().String(), "--show-labels"})
}
