package mutate

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/internal/serverurl"
	"ready.io/readygate/internal/variable"
	"ready.io/readygate/pkg/requires"
)

// maxLiteral is the limit of a URL. It also keeps variables that refer to each other from growing without bound.
const maxLiteral = 4 << 10

// serviceHost matches the variables in which the kubelet gives the address of a Service.
var serviceHost = regexp.MustCompile(`_SERVICE_(HOST|PORT)`)

// literals are the app's variables whose values its spec shows. They are never shown in a message.
type literals map[string]string

func literalsOf(env []corev1.EnvVar) literals {
	known := literals{}
	for _, e := range env {
		value := known.fillIn(e.Value)
		delete(known, e.Name)
		if e.ValueFrom == nil && len(value) <= maxLiteral {
			known[e.Name] = value
		}
	}
	return known
}

// fillIn leaves the references whose values only the pod will know.
func (known literals) fillIn(text string) string {
	room := maxLiteral
	return variable.Expand(text, func(name string) string {
		value, set := known[name]
		if !set || len(value) > room {
			return "$(" + name + ")"
		}
		room -= len(value)
		return value
	})
}

// resolve returns the check with as much of its address as the pod's spec shows.
func (known literals) resolve(r requires.Requirement) requires.Requirement {
	_, target, _ := strings.Cut(r.Address, ":")
	if name, _, whole := variable.Cut(target); whole && r.Kind.TakesURL() && known[name] != "" {
		r.Address, _ = serverurl.Expand(r.Address, func(name string) string { return known[name] })
		return r
	}
	r.Address = strings.TrimPrefix(known.fillIn(r.Address), "tcp://")
	return r
}

// target is where a check connects to.
type target struct {
	check      requires.Requirement // as it is written
	host, port string
	// variables are those that decide the host, if only the pod will know it.
	variables []string
}

func targetsOf(checks []requires.Requirement, known literals) (targets []target) {
	for _, r := range checks {
		t, resolved := target{check: r}, known.resolve(r)
		t.host, t.port = netcheck.Dialled(resolved)
		hosts := resolved.Address
		if r.Kind.TakesURL() {
			hosts = serverurl.Hosts(resolved.Address)
		}
		for _, v := range netcheck.ClientVariables(r) {
			if hosts == "" && v.Parameter == "host" {
				t.host = known[v.Name]
				hosts = known.fillIn("$(" + v.Name + ")")
			}
		}
		t.variables = slices.DeleteFunc(variable.Names(hosts), serviceHost.MatchString)
		targets = append(targets, t)
	}
	return targets
}

func (t target) isLoopback() bool { return netcheck.IsLoopback(t.host) }
