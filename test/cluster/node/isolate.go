//go:build linux

package main

import (
	"fmt"
	"log"
	"os"
	"strings"
	"syscall"

	"ready.io/readygate/test/cluster/internal/layout"
)

// isolate gives the node empty folders, in memory, for all that it writes, and a network with no way out.
func isolate(procs *supervisor, n layout.Node) error {
	if err := syscall.Sethostname([]byte(n.Name)); err != nil {
		return err
	}
	for _, dir := range []string{"/run", "/var/lib", "/var/log"} {
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "mode=755"); err != nil {
			return fmt.Errorf("mounting %s: %w", dir, err)
		}
	}
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_SHARED, ""); err != nil {
		return err
	}
	return procs.ip(
		"link set lo up",
		// A bridge without an address of its own changes it as pods come and go, and breaks their ARP caches.
		"link add cni0 address 02:00:0a:f4:00:01 type bridge",
		"addr add "+n.IP+"/16 dev cni0",
		"link set cni0 up",
		// A bridge without a port has no carrier.
		"link add keep0 type veth peer name keep1",
		"link set keep0 master cni0 up",
		"link set keep1 up",
		// Packets to a Service need a route before they can be rewritten.
		"route add default dev cni0",
	)
}

// ip runs commands of ip(8) in order.
func (s *supervisor) ip(commands ...string) error {
	for _, args := range commands {
		if err := s.run("ip", strings.Fields(args)...); err != nil {
			return err
		}
	}
	return nil
}

// bestSnapshotter prefers overlayfs, which older kernels refuse here; "native" copies the image for each container.
func bestSnapshotter() string {
	const dir = "/var/lib/overlay-probe/"
	for _, name := range []string{"lower", "upper", "work", "merged"} {
		if err := os.MkdirAll(dir+name, 0o755); err != nil {
			return "native"
		}
	}
	err := syscall.Setxattr(dir+"upper", "user.probe", []byte("y"), 0)
	if err == nil {
		err = syscall.Mount("overlay", dir+"merged", "overlay", 0, "userxattr,lowerdir="+dir+"lower,upperdir="+dir+"upper,workdir="+dir+"work")
	}
	if err != nil {
		log.Printf("no overlayfs, so pods will start more slowly: %v", err)
		return "native"
	}
	_ = syscall.Unmount(dir+"merged", 0)
	return "overlayfs"
}
