package requires

import (
	"slices"
	"strings"

	"ready.io/readygate/internal/sanitize"
)

// commonVerbs only catches slips: an authorizer may know any verb.
var commonVerbs = []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection", "impersonate", "escalate", "approve"}

func setCan(r *Requirement, value string) error {
	verbs, resource, found := strings.Cut(value, ":")
	if !found {
		return problem(echo(value) + " is not VERBS:RESOURCE, as in can=get,list:pods")
	}
	resource = strings.TrimFunc(resource, isSpace)
	if slices.Contains(commonVerbs, resource) {
		return problem("the verbs come first" + didYouMean("can="+resource+":"+verbs))
	}
	var p Permission
	for _, verb := range items(strings.ToLower(verbs)) {
		if err := checkVerb(verb); err != nil {
			return err
		}
		p.Verbs = appendNew(p.Verbs, verb)
	}
	var hasSubresource bool
	p.Resource, p.Subresource, hasSubresource = strings.Cut(resource, "/")
	if err := checkResource(strings.ReplaceAll(p.Resource, "*", "x")); err != nil {
		return problem(echo(p.Resource) + " is not one RESOURCE[.GROUP]; repeat can= for each resource")
	}
	allowed := alphanumeric + "-*"
	if strings.HasPrefix(strings.ToLower(p.Resource), "userextra") {
		allowed += "_./" // its subresource is a key, such as example.com/scope
	}
	if hasSubresource && !only(p.Subresource, allowed) {
		return problem(echo(p.Subresource) + " is not a subresource; write RESOURCE.GROUP/SUBRESOURCE, as in deployments.apps/scale")
	}
	if !slices.ContainsFunc(r.RBAC.Can, func(other Permission) bool { return formatPermission(other) == formatPermission(p) }) {
		r.RBAC.Can = append(r.RBAC.Can, p)
	}
	return nil
}

func checkVerb(verb string) error {
	if verb == "*" || slices.Contains(commonVerbs, verb) {
		return nil
	}
	message := echo(verb) + " is not a verb"
	if !only(verb, lowerCase+digits+"-_") || verb == "-" {
		return problem(message + "; write VERBS:RESOURCE, as in can=get,list:pods")
	}
	if near := sanitize.Nearest(verb, commonVerbs); near != "" && sanitize.Distance(verb, near) == 1 {
		return problem(message + didYouMean(near))
	}
	return nil
}

// checkNoVerbIsAKind refuses can="get,pod:db", which without its quotes would be two requirements.
func checkNoVerbIsAKind(permissions []Permission) error {
	for _, p := range permissions {
		for _, verb := range p.Verbs {
			if kindNamed(verb) != nil {
				return problem(echo(verb) + " is not a verb; write VERBS:RESOURCE, as in can=get,list:pods")
			}
		}
	}
	return nil
}

func formatPermission(p Permission) string {
	text := strings.Join(p.Verbs, ",") + ":" + p.Resource
	if p.Subresource != "" {
		text += "/" + p.Subresource
	}
	return text
}

func formatCan(r *Requirement) []string {
	values := make([]string, len(r.RBAC.Can))
	for i, p := range r.RBAC.Can {
		values[i] = formatPermission(p)
	}
	return values
}
