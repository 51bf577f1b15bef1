package gates

import (
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
)

// account is a ServiceAccount.
type account struct{ namespace, name string }

func (a account) String() string { return a.namespace + "/" + a.name }

func (a account) user() string { return "system:serviceaccount:" + a.namespace + ":" + a.name }

// subject is whom an access review is about: an account, a user, or any member of a group.
type subject struct {
	name, description string
	user, group       string   // either may be empty
	sharedGroups      []string // the API server adds none to a review
}

func (s subject) String() string { return s.description }

func (a account) subject() subject {
	return subject{
		name: a.name, description: "account " + a.String(), user: a.user(), group: "system:serviceaccounts:" + a.namespace,
		sharedGroups: []string{"system:serviceaccounts", "system:authenticated"},
	}
}

// userOrGroup knows only of the group that every such caller is in: the others come with their credentials.
func userOrGroup(kind, name string) subject {
	s := subject{name: name, description: kind + " " + quote(name), user: name, sharedGroups: []string{"system:authenticated"}}
	if name == "system:anonymous" || name == "system:unauthenticated" {
		s.sharedGroups = []string{"system:unauthenticated"}
	}
	if kind == "group" {
		s.user, s.group = "", name
	}
	return s
}

// impersonation returns kubectl's flags. It takes a group only together with some user.
func (s subject) impersonation() []string {
	if s.user == "" {
		return []string{"--as=anyone", "--as-group=" + s.group}
	}
	return []string{"--as=" + s.user}
}

func (s subject) asks(p permission) authorizationv1.SubjectAccessReviewSpec {
	spec := authorizationv1.SubjectAccessReviewSpec{User: s.user, Groups: slices.Clone(s.sharedGroups)}
	if s.group != "" {
		spec.Groups = append(spec.Groups, s.group)
	}
	if p.path != "" {
		spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: p.verb, Path: p.path}
		return spec
	}
	spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: p.verb, Group: p.resource.Group, Resource: p.resource.Resource, Subresource: p.subresource,
		Namespace: p.namespace, Name: p.name,
	}
	return spec
}
