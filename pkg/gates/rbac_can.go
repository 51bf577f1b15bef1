package gates

import (
	"cmp"
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

func (c *check) can(ctx context.Context, a account) (Result, error) {
	namespace := cmp.Or(c.r.In, a.namespace)
	if namespace == "*" {
		namespace = ""
	}
	var denied []string
	var resolved []resolution
	for _, wanted := range c.r.Can {
		resource, err := c.resolveForReview(ctx, wanted.Resource)
		if err != nil {
			return Result{}, err
		}
		resolved = append(resolved, resource)
		var refused []string
		// ref drops the namespace of a cluster-scoped resource. With it, a
		// RoleBinding would pass the review and not the real request.
		p := resource.ref(namespace, "").permission("")
		p.subresource = wanted.Subresource
		for _, p.verb = range wanted.Verbs {
			allowed, err := c.review(ctx, a, p)
			if err != nil {
				return Result{}, err
			}
			if !allowed {
				refused = append(refused, p.verb)
			}
		}
		if len(refused) > 0 {
			p.verb = strings.Join(refused, ",")
			denied = append(denied, p.String())
		}
	}
	if len(denied) > 0 {
		return discloseAll(resolved, waiting(reasonPermissionDenied, "account %s may not %s", a, firstFew(denied, ", nor ")).
			hint("Its binding or an aggregated rule may be still to come. See what it has: %s",
				command("kubectl", inNamespace(namespace), []string{"auth", "can-i", "--list", "--as=" + a.user()}))), nil
	}
	grants, err := c.likelyGrants(ctx, a, namespace)
	if err != nil && !apierrors.IsForbidden(err) {
		return Result{}, err
	}
	return discloseAll(resolved, ready(grants...)), nil
}

// discloseAll asks for nothing in the other groups: an account has no reason to hold rights there.
func discloseAll(resolved []resolution, result Result) Result {
	for _, named := range resolved {
		result = named.disclose(result)
	}
	return result
}

// resolveForReview lets the wildcard through, as `kubectl auth can-i` does.
func (c *check) resolveForReview(ctx context.Context, typed string) (resolution, error) {
	if name, group, _ := strings.Cut(typed, "."); name == rbacv1.ResourceAll {
		every := schema.GroupVersionResource{Group: cmp.Or(group, rbacv1.APIGroupAll), Resource: name}
		return resolution{Resource: Resource{GroupVersionResource: every, Namespaced: true}}, nil
	}
	return c.resolveAll(ctx, typed)
}

// likelyGrants decides nothing: it reads the account's bindings and roles so
// that they are watched and are evidence, or stable-for would miss a permission
// that flaps between two reviews. A caller who may not read them goes without.
func (c *check) likelyGrants(ctx context.Context, a account, namespace string) ([]types.UID, error) {
	var uids []types.UID
	var granted []ref
	err := c.eachBinding(ctx, a, namespace, func(b *binding) {
		if b.names(a) || slices.ContainsFunc(b.Subjects, func(s rbacv1.Subject) bool {
			return s.Kind == rbacv1.GroupKind && s.Name == a.namespaceGroup()
		}) {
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
