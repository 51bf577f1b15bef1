package gates

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/sanitize"
)

// can discloses a resource's namesakes and asks for nothing on them: the subject has no reason to hold rights there.
func (c *check) can(ctx context.Context, s subject) (Result, error) {
	namespace := cmp.Or(c.r.RBAC.In, c.namespace)
	if namespace == "*" {
		namespace = ""
	}
	var resolved []resolution
	var requests []permission
	for _, wanted := range c.r.RBAC.Can {
		named, err := c.resolveForReview(ctx, wanted)
		if err != nil {
			return Result{}, err
		}
		resolved = append(resolved, named)
		for _, verb := range wanted.Verbs {
			requests = append(requests, request(verb, named.Resource, wanted.Subresource, namespace, c.r.RBAC.ResourceName))
		}
	}
	if admission, err := c.admitReviews(ctx, requests); err != nil || admission.State != Ready {
		return admission, err
	}
	result, err := c.allowsAll(ctx, s, namespace, requests)
	for _, named := range resolved {
		result = named.disclose(result)
	}
	return result, err
}

func (c *check) allowsAll(ctx context.Context, s subject, namespace string, requests []permission) (Result, error) {
	var denied []permission
	for _, p := range requests {
		switch allowed, err := c.allows(ctx, s, p); {
		case err != nil:
			return Result{}, err
		case !allowed:
			denied = append(denied, p)
		}
	}
	if len(denied) > 0 {
		return waiting("PermissionDenied", "%s may not %s", s, sanitize.FirstFew(joinVerbs(denied), ", nor ")).
			withHint("Its binding or an aggregated rule may be still to come. See what it has: %s",
				command("kubectl", inNamespace(namespace), []string{"auth", "can-i", "--list"}, s.impersonation())), nil
	}
	grants, err := c.likelyGrants(ctx, s, namespace)
	if err != nil && !apierrors.IsForbidden(err) {
		return Result{}, err
	}
	return ready(grants...), nil
}

// joinVerbs describes neighbours that differ only in their verb as one.
func joinVerbs(all []permission) (texts []string) {
	var last permission
	for _, p := range all {
		verbs := last.verb
		if last.verb = p.verb; last == p {
			p.verb, texts = verbs+","+p.verb, texts[:len(texts)-1]
		}
		last, texts = p, append(texts, p.String())
	}
	return texts
}

// likelyGrants decides nothing: it reads the subject's bindings and roles so
// that they are watched and are evidence, or stable-for would miss a permission
// that flaps between two reviews. A caller who may not read them goes without.
func (c *check) likelyGrants(ctx context.Context, s subject, namespace string) ([]types.UID, error) {
	var uids []types.UID
	var granted []ref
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
		if _, err := c.get(ctx, r, &role); err != nil {
			return uids, err
		}
		uids = append(uids, role.UID)
	}
	return uids, nil
}
