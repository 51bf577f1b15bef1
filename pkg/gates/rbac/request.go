package rbac

import (
	"cmp"
	"context"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// undiscovered are the resources that exist only in authorization, with the verbs that they are checked for.
var undiscovered = []struct {
	group, resource string
	verbs           []string
}{
	{"", "users", []string{"impersonate"}},
	{"", "groups", []string{"impersonate"}},
	{"authentication.k8s.io", "uids", []string{"impersonate"}},
	{"authentication.k8s.io", "userextras", []string{"impersonate"}},
	{"certificates.k8s.io", "signers", []string{"approve", "sign", "attest"}},
	{"cert-manager.io", "signers", []string{"approve"}},
}

// impersonatedIdentity returns the resource that a verb of constrained impersonation is checked on. Each is in the
// group authentication.k8s.io, even nodes and accounts.
func impersonatedIdentity(verb, resource string) (gates.Resource, bool) {
	name, group, _ := strings.Cut(strings.ToLower(resource), ".")
	if !strings.HasPrefix(verb, "impersonate:") || group != "" && group != authenticationv1.GroupName {
		return gates.Resource{}, false
	}
	switch plural := strings.TrimSuffix(name, "s") + "s"; plural {
	case "users", "groups", "uids", "userextras", "nodes":
		return gates.ClusterScoped(authenticationv1.GroupName, plural, ""), true
	case "serviceaccounts", "sas":
		return gates.Namespaced(authenticationv1.GroupName, "serviceaccounts", ""), true
	}
	return gates.Resource{}, false
}

// resolveForReview lets the wildcard through, as `kubectl auth can-i` does.
func resolveForReview(ctx context.Context, reader gates.Reader, wanted requires.Permission) (gates.Resolution, error) {
	if name, group, _ := strings.Cut(wanted.Resource, "."); name == rbacv1.ResourceAll {
		every := schema.GroupVersionResource{Group: cmp.Or(group, rbacv1.APIGroupAll), Resource: name}
		return gates.Resolution{Resource: gates.Resource{GroupVersionResource: every, Namespaced: true}}, nil
	}
	name, group, _ := strings.Cut(strings.ToLower(wanted.Resource), ".")
	for _, u := range undiscovered {
		// With no group, the verbs tell these from a CRD of the same name.
		otherVerb := slices.ContainsFunc(wanted.Verbs, func(verb string) bool { return !slices.Contains(u.verbs, verb) })
		if (name == u.resource || name+"s" == u.resource) && (group == "" && !otherVerb || group != "" && group == u.group) {
			return gates.Resolution{Resource: gates.ClusterScoped(u.group, u.resource, "")}, nil
		}
	}
	return gates.Resolve(ctx, reader, wanted.Resource)
}

// request is what the API server would ask its authorizer when the subject really tries.
// A review with any other namespace or name could pass where the request does not, or the reverse.
func request(verb string, resource gates.Resource, subresource, namespace, name string) gates.Permission {
	action := verb[strings.LastIndex(verb, ":")+1:] // impersonate-on:MODE:get is checked for the same request as get
	if subresource == "" && (action == "create" || action == "deletecollection") {
		name = "" // it is not in the path, so resourceNames never match
	}
	if verb == "impersonate:associated-node" {
		name = "*" // the right must hold for any node
	}
	p := resource.Ref(namespace, name).Permission(verb)
	p.Subresource = subresource
	switch what := p.Resource.String(); {
	case what == "namespaces" && slices.Contains([]string{"get", "update", "patch", "delete"}, action):
		// A request for a namespace is a request in it.
		p.Name = cmp.Or(name, namespace)
		p.Namespace = p.Name
	case what == "clusterroles.rbac.authorization.k8s.io" && verb == "bind",
		what == "securitycontextconstraints.security.openshift.io" && verb == "use":
		// These are checked where the RoleBinding or the pod is created.
		p.Namespace = namespace
	}
	return p
}

// allows also tries DOMAIN/* for a signer, as the admission plugins for certificates do.
func (c check) allows(ctx context.Context, s Subject, p gates.Permission) (bool, error) {
	allowed, err := Review(ctx, c.reader, s, p)
	domain, _, inDomain := strings.Cut(p.Name, "/")
	if allowed || err != nil || p.Resource.Resource != "signers" || !inDomain {
		return allowed, err
	}
	p.Name = domain + "/*"
	return Review(ctx, c.reader, s, p)
}
