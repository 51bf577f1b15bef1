package gates

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// permission is a verb on a resource, or on a path that is not one.
type permission struct {
	verb                         string
	resource                     schema.GroupResource
	subresource, namespace, name string
	path                         string
}

func (r ref) permission(verb string) permission {
	return permission{verb: verb, resource: r.resource.GroupResource(), namespace: r.namespace, name: r.name}
}

// subject is the resource as kubectl's --resource takes it.
func (p permission) subject() string {
	if p.subresource != "" {
		return p.resource.String() + "/" + p.subresource
	}
	return p.resource.String()
}

func (p permission) String() string {
	if p.path != "" {
		return p.verb + " " + p.path
	}
	text := p.verb + " " + p.subject()
	if p.name != "" {
		text += " named " + p.name
	}
	if p.namespace == "" {
		return text + " at cluster scope"
	}
	return text + " in namespace " + p.namespace
}

// rule returns the flags of `kubectl create role` for exactly this permission.
func (p permission) rule() []string {
	if p.path != "" {
		return []string{"--verb=" + p.verb, "--non-resource-url=" + p.path}
	}
	flags := []string{"--verb=" + p.verb, "--resource=" + p.subject()}
	if p.name != "" {
		flags = append(flags, "--resource-name="+p.name)
	}
	return flags
}

// grantTo returns commands that give an account this permission and no more.
func (p permission) grantTo(a account) string {
	role := "role"
	if p.namespace == "" {
		role = "clusterrole"
	}
	// Each grant has its own name, so that a second one does not find it taken.
	name := fmt.Sprintf("readygate-%.4x", sha256.Sum256([]byte(a.String()+" "+p.String())))
	scope := inNamespace(p.namespace)
	return command("kubectl", scope, []string{"create", role, name}, p.rule()) + " && " +
		command("kubectl", scope, []string{"create", role + "binding", name, "--" + role + "=" + name, "--serviceaccount=" + a.namespace + ":" + a.name})
}

// toInjector returns commands that add a resource to the injector's aggregated role.
func (g Grant) toInjector(p permission) string {
	p.namespace, p.name = "", ""
	if p.path == "" && p.verb != "create" {
		p.verb = "get,list,watch"
	}
	name := g.release() + "-" + strings.ReplaceAll(cmp.Or(p.path, p.subject()), "/", "-")
	label := cmp.Or(g.AggregationLabel, "ready.io/aggregate-to-injector") + "=true"
	return command("kubectl", []string{"create", "clusterrole", name}, p.rule()) + " && " +
		command("kubectl", []string{"label", "clusterrole", name, label})
}

// Enable returns the command that turns a chart value on.
func (g Grant) Enable(value string) string {
	upgrade := command("helm", []string{"upgrade", g.release()}, strings.Fields(cmp.Or(g.Chart, "CHART")), inNamespace(cmp.Or(g.Namespace, "readygate-system")),
		[]string{"--reuse-values", "--set", value + "=true"})
	if g.Chart == "" {
		upgrade += "  # CHART is the one that it was installed from"
	}
	return upgrade
}

func (g Grant) release() string { return cmp.Or(g.Release, "readygate") }

func inNamespace(namespace string) []string {
	if namespace == "" {
		return nil
	}
	return []string{"-n", namespace}
}

var shellWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// command quotes its arguments: a tenant chose some of them, and an
// administrator will paste the result into a shell.
func command(program string, arguments ...[]string) string {
	words := []string{program}
	for _, word := range slices.Concat(arguments...) {
		if !shellWord.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}
