package engine

import (
	"context"
	"encoding/json"
	"path"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"ready.io/readygate/pkg/gates"
)

const (
	// Up to fewBindings in the cluster, or beyond manyBindings for one subject, a list is as quick as reading each.
	fewBindings  = 200
	manyBindings = 16
)

// ListBindings is List for a caller who wants only the bindings that name one of the subjects. It may visit others too.
func (r *recorder) ListBindings(ctx context.Context, o gates.Objects, wanted []rbacv1.Subject, each func([]byte) error) error {
	x, live := r.engine.bindings, r.engine.cluster
	if !x.usable(ctx) {
		return r.List(ctx, o, each)
	}
	in := &interest{grants: &grantsFor{namespace: o.Namespace}}
	for _, s := range wanted {
		in.topics = append(in.topics, subjectTopic(s.Kind, s.Name))
	}
	r.follow(in, 1)
	if o.Resource != clusterRoleBindings || len(x.global.GetStore().ListKeys()) <= fewBindings || !x.global.caughtUp(ctx, live, o.Resource) {
		return live.List(ctx, o, each)
	}

	var names []string
	for _, t := range in.topics {
		for _, b := range x.global.by(bySubject, t.name) {
			names = append(names, b.Name)
		}
	}
	if slices.Sort(names); len(names) > manyBindings {
		return live.List(ctx, o, each)
	}
	for _, o.Name = range slices.Compact(names) {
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
	grants := r.mayDependOnGrants(ctx, spec)
	allowed, err := record(ctx, r, 1,
		func(ctx context.Context) (bool, error) { return r.engine.cluster.Review(ctx, spec) },
		func(allowed bool) outcome {
			if allowed {
				return outcome{effect: passed}
			}
			return outcome{effect: refused}
		})
	if err == nil {
		r.engine.routes.update(func() { grants.request, grants.allowed = ruleFor(spec), allowed })
	}
	return allowed, err
}

func (r *recorder) mayDependOnGrants(ctx context.Context, spec authorizationv1.SubjectAccessReviewSpec) *grantsFor {
	grants := &grantsFor{}
	if spec.ResourceAttributes != nil {
		grants.namespace = spec.ResourceAttributes.Namespace
	}
	if !r.engine.bindings.usable(ctx) {
		r.mayDependOn(ctx, scope{resource: clusterRoleBindings}, scope{resource: clusterRoles})
		if grants.namespace != "" {
			r.mayDependOn(ctx, scope{roleBindings, grants.namespace}, scope{roles, grants.namespace})
		}
		return grants
	}
	topics := []topic{subjectTopic(rbacv1.UserKind, spec.User)}
	for _, group := range spec.Groups {
		topics = append(topics, subjectTopic(rbacv1.GroupKind, group))
	}
	r.follow(&interest{topics: topics, hint: true, grants: grants}, 0)
	return grants
}

// ruleFor is the least rule that would allow a request.
func ruleFor(spec authorizationv1.SubjectAccessReviewSpec) *rbacv1.PolicyRule {
	if a := spec.NonResourceAttributes; a != nil {
		return &rbacv1.PolicyRule{Verbs: []string{a.Verb}, NonResourceURLs: []string{a.Path}}
	}
	a := spec.ResourceAttributes
	rule := &rbacv1.PolicyRule{Verbs: []string{a.Verb}, APIGroups: []string{a.Group}, Resources: []string{path.Join(a.Resource, a.Subresource)}}
	if a.Name != "" {
		rule.ResourceNames = []string{a.Name}
	}
	return rule
}
