package rbac

import (
	"context"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"

	"ready.io/readygate/pkg/gates"
)

// Account is a ServiceAccount.
type Account struct{ Namespace, Name string }

func (a Account) String() string { return a.Namespace + "/" + a.Name }

func (a Account) user() string { return "system:serviceaccount:" + a.Namespace + ":" + a.Name }

// Subject is whom an access review is about: an account, a user, or any member of a group.
type Subject struct {
	name, description string
	user, group       string   // either may be empty
	sharedGroups      []string // the API server adds none to a review
}

func (s Subject) String() string { return s.description }

// Subject is the account as an access review names it.
func (a Account) Subject() Subject {
	return Subject{
		name: a.Name, description: "account " + a.String(), user: a.user(), group: "system:serviceaccounts:" + a.Namespace,
		sharedGroups: []string{"system:serviceaccounts", "system:authenticated"},
	}
}

// Names are those by which a binding can mean the account: its user, and then its groups.
func (a Account) Names() []string {
	s := a.Subject()
	return append([]string{s.user, s.group}, s.sharedGroups...)
}

// userOrGroup knows only of the group that every such caller is in: the others come with their credentials.
func userOrGroup(kind, name string) Subject {
	s := Subject{name: name, description: kind + " " + gates.Quote(name), user: name, sharedGroups: []string{"system:authenticated"}}
	if name == "system:anonymous" || name == "system:unauthenticated" {
		s.sharedGroups = []string{"system:unauthenticated"}
	}
	if kind == "group" {
		s.user, s.group = "", name
	}
	return s
}

// impersonation returns kubectl's flags. It takes a group only together with some user.
func (s Subject) impersonation() []string {
	if s.user == "" {
		return []string{"--as=anyone", "--as-group=" + s.group}
	}
	return []string{"--as=" + s.user}
}

func (s Subject) asks(p gates.Permission) authorizationv1.SubjectAccessReviewSpec {
	spec := authorizationv1.SubjectAccessReviewSpec{User: s.user, Groups: slices.Clone(s.sharedGroups)}
	if s.group != "" {
		spec.Groups = append(spec.Groups, s.group)
	}
	if p.Path != "" {
		spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: p.Verb, Path: p.Path}
		return spec
	}
	spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: p.Verb, Group: p.Resource.Group, Resource: p.Resource.Resource, Subresource: p.Subresource,
		Namespace: p.Namespace, Name: p.Name,
	}
	return spec
}

// Review reports whether the authorizer allows the subject a request.
func Review(ctx context.Context, reader gates.Reader, s Subject, p gates.Permission) (bool, error) {
	allowed, err := reader.Review(ctx, s.asks(p))
	return allowed, gates.WhileTrying(gates.AccessReviews.Ref("", "").Permission("create"), err)
}
