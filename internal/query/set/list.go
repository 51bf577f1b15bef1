package set

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"ready.io/readygate/internal/budget"
	"ready.io/readygate/internal/owner"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/cause"
	"ready.io/readygate/pkg/gates/kinds"
	"ready.io/readygate/pkg/gates/object/readiness"
	"ready.io/readygate/pkg/requires"
)

// causesSought bounds the blockers of one list whose cause is looked up.
const causesSought = 50

var errTooMany = errors.New("too many matches")

// list checks many objects of one resource from one request, and holds one of them at a time.
type list struct {
	gates.Target
	metadataOnly bool
	// choose says whether a listed object counts, and as what. It is given the plain member.
	choose func(m member, metadata *metav1.PartialObjectMetadata, item []byte) (member, bool)
}

// Every returns the part for a *.
func Every(t gates.Target) part.Part {
	return every(t).part(part.KeyOf("every", t))
}

func every(t gates.Target) list {
	return list{t, kinds.NeedsOnlyMetadata(t), func(m member, metadata *metav1.PartialObjectMetadata, item []byte) (member, bool) {
		// What has done its work, or has been replaced, does not count.
		switch kinds.AsOwnKind(t).Kind {
		case requires.Job:
			return m, metadata.DeletionTimestamp == nil
		case requires.Pod:
			var p cause.Pod
			return m, json.Unmarshal(item, &p) != nil || !p.Replaced() && p.Status.Phase != corev1.PodSucceeded
		default:
			return m, true
		}
	}}
}

func (l list) part(key part.Key) part.Part {
	return part.Leaf(key, l.Kind, func(ctx context.Context, reader gates.Reader) gates.Result {
		return gates.OrExplain(l.check(ctx, reader))
	})
}

// each visits the objects that count.
func (l list) each(ctx context.Context, reader gates.Reader, visit func(member, *metav1.PartialObjectMetadata, []byte) error) error {
	all := l.Object.Matching(l.Selector)
	all.MetadataOnly = l.metadataOnly
	plain := member{Target: l.Target}
	plain.Selector, plain.Min, plain.All = "", 0, false
	err := reader.List(ctx, all, func(item []byte) error {
		var metadata metav1.PartialObjectMetadata
		if err := json.Unmarshal(item, &metadata); err != nil {
			return err
		}
		plain.Object = l.Object.Resource.Ref(metadata.Namespace, metadata.Name)
		if m, counts := l.choose(plain, &metadata, item); counts {
			return visit(m, &metadata, item)
		}
		return nil
	})
	return gates.WhileTrying(l.Object.Resource.Ref(l.Object.Namespace, "").Permission("list"), err)
}

func (l list) check(ctx context.Context, reader gates.Reader) (gates.Result, error) {
	check, cached := kinds.CheckFor(ctx, reader, l.Target), &podCache{Reader: reader}
	defer cached.drop(ctx)
	children := []gates.Child{}
	blocked, charged := 0, 0
	defer func() { budget.Refund(ctx, charged) }() // whoever keeps the result pays for it
	err := l.each(ctx, reader, func(m member, metadata *metav1.PartialObjectMetadata, item []byte) error {
		if len(children) == maxSize {
			return errTooMany
		}
		m.Brief = blocked >= causesSought
		child := m.placeholder()
		if readiness.HasOwnRule(metadata.Annotations) {
			child.Requirement = kinds.Spell(m.Target)
		}
		if m.Object.Resource == gates.Pods {
			child.Owner = cmp.Or(owner.Workload(metadata.Labels, metadata.OwnerReferences), owner.Controller(metadata.OwnerReferences))
		}
		child.Result = m.judge(ctx, cached, check, item)
		child.Object = m.Object
		if child.State != gates.Ready && child.Idle == "" {
			blocked++
		}
		children = append(children, child)
		charged += child.Size()
		return budget.Charge(ctx, child.Size())
	})
	if errors.Is(err, errTooMany) {
		return tooMany("the list"), nil
	}
	return l.grouping(children), err
}

// grouping is Ready whatever its children are. Its evidence changes when any waiter's conclusion could.
func (l list) grouping(children []gates.Child) gates.Result {
	result := gates.Result{State: gates.Ready, Children: children}
	result.Object = l.Object
	var all, working []string
	for i := range children {
		child := &children[i]
		id := fmt.Sprint(child.Requirement, child.State, child.Evidence, child.Terminal, child.Idle)
		all = append(all, id)
		if child.State == gates.Ready && child.Idle == "" {
			working = append(working, id)
		}
		result.Transient = result.Transient || child.Transient
	}
	if l.Min > 0 && len(working) >= l.Min {
		all = working[:l.Min] // the others may come and go
	}
	result.Evidence = gates.Evidence(all)
	return result
}

// listed returns the part for many members of one resource that are asked the same. t covers all of them.
func listed(t gates.Target, members []member) part.Part {
	byObject := map[gates.Ref]member{}
	digest := sha256.New()
	for _, m := range members {
		byObject[m.Object] = m
		_, _ = fmt.Fprintf(digest, "%q %q %#v %x\n", m.Object.Namespace, m.Object.Name, m.role, sha256.Sum256(m.manifest))
	}
	l := list{t, !slices.ContainsFunc(members, func(m member) bool { return !m.metadataOnly() }), func(plain member, _ *metav1.PartialObjectMetadata, _ []byte) (member, bool) {
		m, wanted := byObject[plain.Object]
		return m, wanted
	}}
	return part.Part{Key: part.KeyOf("listed", t, digest.Sum(nil)), Kind: t.Kind, Join: join,
		Step: func(ctx context.Context, reader gates.Reader) (gates.Result, []part.Part) {
			found, err := l.check(ctx, reader)
			if apierrors.IsForbidden(err) {
				return oneByOne(members)
			} else if err != nil {
				return gates.Explain(err), nil
			}
			return l.grouping(withMissing(ctx, reader, found.Children, members)), nil
		},
	}
}

func withMissing(ctx context.Context, reader gates.Reader, found []gates.Child, members []member) []gates.Child {
	exists := map[gates.Ref]bool{}
	for i := range found {
		exists[found[i].Object] = true
	}
	for _, m := range members {
		if !exists[m.Object] {
			child := m.placeholder()
			child.Result = m.judge(ctx, reader, nil, nil)
			found = append(found, child)
		}
	}
	return found
}

// oneByOne is for a caller who may read objects but not list them.
func oneByOne(members []member) (own gates.Result, parts []part.Part) {
	own = gates.Holds()
	for _, m := range members {
		own.Children, parts = append(own.Children, m.placeholder()), append(parts, m.alone())
	}
	return own, parts
}
