package tenancy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/rbac"
	"ready.io/readygate/pkg/requires"
)

// Grant describes the installation, so that a hint can be a whole command.
// Empty fields take the values of a default installation.
type Grant struct {
	AggregationLabel   string // the key of the label that adds a ClusterRole to the injector's
	Release, Namespace string // of the Helm release
	Account            string // the injector's, after which its roles are named
	Chart              string // its chart and any flags, as "helm upgrade" takes them
}

// grantTo returns commands that give an account a permission and no more.
func grantTo(a rbac.Account, p gates.Permission) string {
	role := "role"
	if p.Namespace == "" {
		role = "clusterrole"
	}
	// Each grant has its own name, so that a second one does not find it taken.
	name := fmt.Sprintf("readygate-%.4x", sha256.Sum256([]byte(a.String()+" "+p.String())))
	return gates.Kubectl(p.Namespace, "create", role, name) + " " + p.Rule() + " && " +
		gates.Kubectl(p.Namespace, "create", role+"binding", name, "--"+role+"="+name, "--serviceaccount="+a.Namespace+":"+a.Name)
}

// toInjector returns commands that add a resource to the injector's aggregated role.
func (g Grant) toInjector(p gates.Permission) string {
	p.Namespace, p.Name = "", ""
	if p.Path == "" && p.Verb != "create" {
		p.Verb = "get,list,watch"
	}
	name := g.release() + "-" + strings.ReplaceAll(cmp.Or(p.Path, p.Subject()), "/", "-")
	label := cmp.Or(g.AggregationLabel, "ready.io/aggregate-to-injector") + "=true"
	return gates.Kubectl("", "create", "clusterrole", name) + " " + p.Rule() + " && " + gates.Kubectl("", "label", "clusterrole", name, label)
}

// maxGrants keeps a hint short enough not to be cut off.
const maxGrants = 6

// forTarget returns commands that give the injector what it was denied. For a release's Secrets that is one namespace's.
func (g Grant) forTarget(asked gates.Target, denied []gates.Permission) string {
	var commands []string
	for _, p := range denied {
		command := g.toInjector(p)
		if asked.Kind == requires.Helm && p.Resource == gates.Secrets.GroupResource() {
			command = g.readReleases(asked.Object.Namespace)
		}
		if len(commands) < maxGrants && !slices.Contains(commands, command) {
			commands = append(commands, command)
		}
	}
	return strings.Join(commands, " && ")
}

// readReleases returns the command that lets the injector read Helm's records in one namespace. It can be run twice.
func (g Grant) readReleases(namespace string) string {
	injector := g.injector()
	role := injector.Name + "-releases"
	return gates.Kubectl(namespace, "create", "rolebinding", role, "--clusterrole="+role, "--serviceaccount="+injector.Namespace+":"+injector.Name,
		"--dry-run=client", "-o", "yaml") + " | kubectl apply -f -"
}

// Enable returns the command that turns chart values on.
func (g Grant) Enable(values ...string) string {
	upgrade := gates.Command(slices.Concat([]string{"helm", "upgrade", g.release()}, strings.Fields(cmp.Or(g.Chart, "CHART")),
		[]string{"-n", g.injector().Namespace, "--reuse-values", "--set", strings.Join(values, "=true,") + "=true"})...)
	if g.Chart == "" {
		upgrade += "  # CHART is the one that it was installed from"
	}
	return upgrade
}

func (g Grant) injector() rbac.Account {
	return rbac.Account{Namespace: cmp.Or(g.Namespace, "readygate-system"), Name: cmp.Or(g.Account, "readygate")}
}

func (g Grant) release() string { return cmp.Or(g.Release, "readygate") }
