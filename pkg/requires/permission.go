package requires

import (
	"slices"
	"strings"

	"ready.io/readygate/internal/sanitize"
)

// commonVerbs only catches slips: an authorizer may know any verb.
var commonVerbs = []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection", "impersonate", "escalate", "approve"}

func setCan(r *Requirement, value string) error {
	colon := strings.LastIndex(value, ":") // a verb may have colons too
	if colon < 0 {
		return problem(echo(value) + " is not VERBS:RESOURCE, as in can=get,list:pods")
	}
	if last := value[strings.LastIndex(value, ",")+1:]; isWholeVerb(last) && !strings.EqualFold(last, "impersonate:serviceaccount") {
		return problem(echo(last) + " is a verb, and names no resource; write VERBS:RESOURCE, as in can=impersonate:user-info:users")
	}
	verbs, resource := value[:colon], strings.TrimFunc(value[colon+1:], isSpace)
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

// impersonationModes are those of constrained impersonation. The two on nodes also qualify verbs on ResourceClaims.
var impersonationModes = []string{"user-info", "serviceaccount", "arbitrary-node", "associated-node"}

// isWholeVerb reports whether text is one of Kubernetes' own verbs with a colon, and so is not VERB:RESOURCE.
func isWholeVerb(text string) bool {
	switch parts := strings.Split(strings.ToLower(text), ":"); len(parts) {
	case 2:
		return parts[0] == "impersonate" && slices.Contains(impersonationModes, parts[1]) || slices.Contains(impersonationModes[2:], parts[0])
	case 3:
		return parts[0] == "impersonate-on"
	}
	return false
}

func checkVerb(verb string) error {
	if verb == "*" || slices.Contains(commonVerbs, verb) {
		return nil
	}
	message := echo(verb) + " is not a verb"
	parts := strings.Split(verb, ":")
	if len(parts) > 1 && !isWholeVerb(verb) && (parts[0] == "*" || slices.Contains(commonVerbs, parts[0])) {
		return problem(message + "; give each resource its own can=VERBS:RESOURCE[/SUBRESOURCE]")
	}
	if slices.ContainsFunc(parts, func(part string) bool { return !only(part, lowerCase+digits+"-_") || part == "-" }) {
		return problem(message + "; write VERBS:RESOURCE, as in can=get,list:pods")
	}
	action := parts[len(parts)-1]
	if near := sanitize.Nearest(action, commonVerbs); near != "" && sanitize.Distance(action, near) == 1 {
		return problem(message + didYouMean(strings.TrimSuffix(verb, action)+near))
	}
	return nil
}

// checkNoVerbIsAKind refuses can="get,pod:db", which without its quotes would be two requirements.
func checkNoVerbIsAKind(permissions []Permission) error {
	for _, p := range permissions {
		for _, verb := range p.Verbs {
			first, _, _ := strings.Cut(verb, ":")
			if kindNamed(first) != nil {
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
	// Without quotes, a comma after a colon may end the value.
	if strings.Contains(text[:max(0, strings.LastIndex(text, ","))], ":") {
		return quote(text)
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
