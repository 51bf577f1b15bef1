package gates

import "k8s.io/apimachinery/pkg/runtime/schema"

// Permission is a verb on a resource, or on a path that is not one.
type Permission struct {
	Verb                         string
	Resource                     schema.GroupResource
	Subresource, Namespace, Name string
	Path                         string
}

// Permission is that to apply a verb to the object.
func (r Ref) Permission(verb string) Permission {
	return Permission{Verb: verb, Resource: r.Resource.GroupResource(), Namespace: r.Namespace, Name: r.Name}
}

// Subject is the resource as kubectl's --resource takes it.
func (p Permission) Subject() string { return JoinNonEmpty("/", p.Resource.String(), p.Subresource) }

func (p Permission) String() string {
	if p.Path != "" {
		return p.Verb + " " + p.Path
	}
	text := p.Verb + " " + p.Subject()
	if p.Name != "" {
		text += " named " + p.Name
	}
	if p.Namespace == "" {
		return text + " at cluster scope"
	}
	return text + " in namespace " + p.Namespace
}

// Rule returns the flags of `kubectl create role` for exactly this permission.
func (p Permission) Rule() string {
	switch {
	case p.Path != "":
		return Command("--verb="+p.Verb, "--non-resource-url="+p.Path)
	case p.Name != "":
		return Command("--verb="+p.Verb, "--resource="+p.Subject(), "--resource-name="+p.Name)
	}
	return Command("--verb="+p.Verb, "--resource="+p.Subject())
}
