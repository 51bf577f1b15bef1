package engine

import (
	"context"
	"encoding/json"
	"path"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"ready.io/readygate/internal/engine/watch"
	"ready.io/readygate/pkg/gates"
)

// ListBindings is List for a caller who wants only the bindings that name one of the subjects. It may visit others too.
func (r *recorder) ListBindings(ctx context.Context, o gates.Objects, wanted []rbacv1.Subject, each func([]byte) error) error {
	x, live := r.engine.bindings, r.engine.cluster
	if !x.Usable(ctx) {
		return r.List(ctx, o, each)
	}
	in := &watch.Interest{GrantsIn: o.Namespace}
	for _, s := range wanted {
		in.Topics = append(in.Topics, watch.SubjectTopic(s.Kind, s.Name))
	}
	r.register(in, 1)
	names, indexed := x.Names(ctx, live, o.Resource, in.Topics)
	if !indexed {
		return live.List(ctx, o, each)
	}
	for _, name := range names {
		o.Name = name
		var item json.RawMessage
		err := live.Get(ctx, o, &item)
		if err == nil {
			err = each(item)
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

func (r *recorder) Review(ctx context.Context, spec authorizationv1.SubjectAccessReviewSpec) (bool, error) {
	in := r.mayDependOnGrants(ctx, spec)
	allowed, err := recordCall(ctx, r, request,
		func(ctx context.Context) (bool, error) { return r.engine.cluster.Review(ctx, spec) },
		func(allowed bool) outcome {
			if allowed {
				return outcome{effect: passed}
			}
			return outcome{effect: refused}
		})
	if err == nil {
		r.engine.interests.Reviewed(in, ruleFor(spec), allowed)
	}
	return allowed, err
}

func (r *recorder) mayDependOnGrants(ctx context.Context, spec authorizationv1.SubjectAccessReviewSpec) *watch.Interest {
	in := &watch.Interest{Topics: []watch.Topic{watch.SubjectTopic(rbacv1.UserKind, spec.User)}, Hint: true}
	for _, group := range spec.Groups {
		in.Topics = append(in.Topics, watch.SubjectTopic(rbacv1.GroupKind, group))
	}
	if spec.ResourceAttributes != nil {
		in.GrantsIn = spec.ResourceAttributes.Namespace
	}
	if r.engine.bindings.Usable(ctx) {
		r.register(in, 0)
		return in
	}
	r.mayDependOn(ctx, watch.Scope{Resource: gates.ClusterRoleBindings.GroupVersionResource}, watch.Scope{Resource: gates.ClusterRoles.GroupVersionResource})
	if in.GrantsIn != "" {
		r.mayDependOn(ctx, watch.Scope{Resource: gates.RoleBindings.GroupVersionResource, Namespace: in.GrantsIn}, watch.Scope{Resource: gates.Roles.GroupVersionResource, Namespace: in.GrantsIn})
	}
	return in
}

// ruleFor is the least rule that would allow a request.
func ruleFor(spec authorizationv1.SubjectAccessReviewSpec) rbacv1.PolicyRule {
	if a := spec.NonResourceAttributes; a != nil {
		return rbacv1.PolicyRule{Verbs: []string{a.Verb}, NonResourceURLs: []string{a.Path}}
	}
	a := spec.ResourceAttributes
	rule := rbacv1.PolicyRule{Verbs: []string{a.Verb}, APIGroups: []string{a.Group}, Resources: []string{path.Join(a.Resource, a.Subresource)}}
	if a.Name != "" {
		rule.ResourceNames = []string{a.Name}
	}
	return rule
}
