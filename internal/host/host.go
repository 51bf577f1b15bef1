// Package host reads the host names in requirements and webhook addresses.
package host

import (
	"net/netip"
	"strings"
)

// IsLoopback reports whether a name or address means the machine, or the pod, that dials it.
func IsLoopback(name string) bool {
	if address, err := netip.ParseAddr(name); err == nil {
		return address.IsLoopback() || address.IsUnspecified()
	}
	return strings.EqualFold(strings.TrimSuffix(name, "."), "localhost")
}
