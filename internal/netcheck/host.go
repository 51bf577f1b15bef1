package netcheck

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"ready.io/readygate/internal/serverurl"
	"ready.io/readygate/internal/variable"
	"ready.io/readygate/pkg/requires"
)

// Dialled returns where a check connects to. It returns nothing if the check makes no connection,
// if any of several hosts will do, or if only the pod will know.
func Dialled(r requires.Requirement) (name, port string) {
	target := &url.URL{Host: r.Address}
	if r.Kind.TakesURL() {
		target.Host = serverurl.Hosts(r.Address)
	}
	scheme, _ := serverurl.SchemeNamed(string(r.Kind))
	if strings.ContainsAny(target.Host, "$,") || scheme.SRV || target.Host == "" {
		return "", ""
	}
	return target.Hostname(), cmp.Or(target.Port(), scheme.DefaultPort, httpPorts[string(r.Kind)])
}

// IsLoopback reports whether a name or address means the machine, or the pod, that dials it.
func IsLoopback(name string) bool {
	if address, err := netip.ParseAddr(name); err == nil {
		return address.IsLoopback() || address.IsUnspecified()
	}
	return strings.EqualFold(strings.TrimSuffix(name, "."), "localhost")
}

// Name is a Service, or one pod of a headless Service.
type Name struct{ Pod, Service, Namespace string }

// InCluster returns what cluster DNS may take a name for when a pod in this namespace asks, in the order of its search.
func InCluster(name, namespace string) []Name {
	if name == "" || variable.In(name) {
		return nil
	}
	labels := strings.Split(strings.ToLower(strings.TrimSuffix(name, ".")), ".")
	qualified := slices.Index(labels, "svc")
	if qualified >= 0 {
		labels = labels[:qualified]
	}
	var names []Name
	add := func(labels ...string) {
		switch len(labels) {
		case 2:
			names = append(names, Name{Service: labels[0], Namespace: labels[1]})
		case 3:
			names = append(names, Name{labels[0], labels[1], labels[2]})
		}
	}
	if qualified < 0 {
		add(append(slices.Clone(labels), namespace)...)
	}
	add(labels...)
	return names
}
