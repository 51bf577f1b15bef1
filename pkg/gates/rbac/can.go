package rbac

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// Requests returns what can= asks about. Notes tell of a resource's namesakes, on which it asks for nothing:
// the subject has no reason to hold rights there.
func Requests(ctx context.Context, reader gates.Reader, t gates.Target) (requests []gates.Permission, notes []gates.Note, _ error) {
	for _, wanted := range t.RBAC.Can {
		named, err := resolveForReview(ctx, reader, wanted)
		if err != nil {
			return nil, nil, err
		}
		notes = append(notes, named.Notes()...)
		for _, verb := range wanted.Verbs {
			requests = append(requests, request(verb, named.Resource, wanted.Subresource, namespaceOf(t), t.RBAC.ResourceName))
		}
	}
	return requests, notes, nil
}

func namespaceOf(t gates.Target) string {
	if t.RBAC.In == requires.Every {
		return metav1.NamespaceAll
	}
	return cmp.Or(t.RBAC.In, t.Object.Namespace)
}

func (c check) can(ctx context.Context, s Subject) (gates.Result, error) {
	requests, notes, err := Requests(ctx, c.reader, c.Target)
	if err != nil {
		return gates.Result{}, err
	}
	result, err := c.allowsAll(ctx, s, namespaceOf(c.Target), requests)
	result.Notes = notes
	return result, err
}

func (c check) allowsAll(ctx context.Context, s Subject, namespace string, requests []gates.Permission) (gates.Result, error) {
	var denied []gates.Permission
	for _, p := range requests {
		switch allowed, err := c.allows(ctx, s, p); {
		case err != nil:
			return gates.Result{}, err
		case !allowed:
			denied = append(denied, p)
		}
	}
	if len(denied) > 0 {
		return gates.Waits("PermissionDenied", "%s may not %s", s, sanitize.FirstFew(joinVerbs(denied), ", nor ")).
			WithHint("Its binding or an aggregated rule may be still to come. See what it has: %s",
				gates.Kubectl(namespace, append([]string{"auth", "can-i", "--list"}, s.impersonation()...)...)), nil
	}
	grants, err := c.likelyGrants(ctx, s, namespace)
	if err != nil && !apierrors.IsForbidden(err) {
		return gates.Result{}, err
	}
	return gates.Holds(grants...), nil
}

// joinVerbs describes neighbours that differ only in their verb as one.
func joinVerbs(all []gates.Permission) (texts []string) {
	var last gates.Permission
	for _, p := range all {
		verbs := last.Verb
		last.Verb = p.Verb
		if last == p {
			p.Verb, texts = verbs+","+p.Verb, texts[:len(texts)-1]
		}
		last, texts = p, append(texts, p.String())
	}
	return texts
}

// likelyGrants decides nothing: it reads the subject's bindings and roles so
// that they are watched and are evidence, or stable-for would miss a permission
// that flaps between two reviews. A caller who may not read them goes without.
func (c check) likelyGrants(ctx context.Context, s Subject, namespace string) ([]types.UID, error) {
	var uids []types.UID
	var granted []gates.Ref
	err := c.eachBinding(ctx, s, namespace, func(b *binding) {
		if b.names(s) || b.namesGroupOf(s) {
			uids, granted = append(uids, b.UID), append(granted, b.role())
		}
	})
	if err != nil {
		return uids, err
	}
	for _, r := range granted {
		var role metav1.PartialObjectMetadata
		if _, err := gates.Get(ctx, c.reader, r, &role); err != nil {
			return uids, err
		}
		uids = append(uids, role.UID)
	}
	return uids, nil
}
