//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"ready.io/readygate/test/cluster/internal/layout"
	"ready.io/readygate/test/relay"
	"ready.io/readygate/test/sandbox"
)

// link is the name of the interface that leads to the other node, on both.
const link = "link0"

// secondNode is the first node's hold on the second.
type secondNode struct {
	procs    *supervisor // the first node's
	process  *child
	lifeline *os.File
	etcd     *relay.Etcd
	balancer *relay.Balancer
}

// startSecond runs this program again in the same user namespace, with mounts, processes and a network of its own.
func (n *node) startSecond(ctx context.Context, balancer *relay.Balancer, failed chan<- error) (*secondNode, error) {
	second := &secondNode{procs: n.procs, etcd: &relay.Etcd{Address: etcdAddress}, balancer: balancer}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", etcdRelayAddress)
	if err != nil {
		return nil, err
	}
	go func() { failed <- second.etcd.Serve(listener) }()

	stdin, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	second.lifeline = lifeline
	second.process, err = n.procs.startNested(layout.Second.Name, append([]string{n.state, layout.RoleSecond}, n.apiServerFlags...), stdin, sandbox.Nested())
	if err != nil {
		return nil, err
	}
	if err := n.procs.ip(fmt.Sprintf("link add %[1]s type veth peer name %[1]s netns %[2]d", link, second.process.process.Pid)); err != nil {
		return nil, err
	}
	return second, n.linkTo(layout.Second)
}

func (n *node) linkTo(other layout.Node) error {
	return n.procs.ip(
		"addr add "+n.LinkIP+"/30 dev "+link,
		"link set "+link+" up",
		"route add "+other.PodRange+" via "+other.LinkIP+" src "+n.IP)
}

func (s *secondNode) takeOrders(c control) {
	c.handle("POST /second/lose", func(io.Writer, *http.Request) error { return s.lose() })
	c.handle("POST /second/lag/{duration}", func(_ io.Writer, r *http.Request) error {
		lag, err := time.ParseDuration(r.PathValue("duration"))
		s.etcd.SetLag(lag)
		return err
	})
}

// lose is a power cut: nothing says goodbye, and packets for the node vanish without an error.
func (s *secondNode) lose() error {
	const nobody = "10.244.255.254"
	if err := s.procs.ip(
		"neigh replace "+nobody+" lladdr 02:00:0a:f4:ff:fe dev cni0 nud permanent",
		"route replace "+layout.Second.PodRange+" via "+nobody,
		"link del "+link,
	); err != nil {
		return err
	}
	s.balancer.Remove(layout.Second.APIServer())
	err := s.lifeline.Close()
	<-s.process.exited
	return err
}

// runSecond starts no API server: etcd may not be up yet.
func (n *node) runSecond(ctx context.Context) error {
	// The first node's certificates are in view only until this node mounts its own /run.
	keys, err := readPKI()
	if err != nil {
		return err
	}
	if err := n.prepare(ctx); err != nil {
		return err
	}
	for path, data := range keys {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return err
		}
	}
	if err := awaitLink(); err != nil {
		return err
	}
	if err := errors.Join(n.linkTo(layout.First), n.procs.start("containerd")); err != nil {
		return err
	}
	return n.control().serve(ctx, filepath.Join(n.state, n.ControlSocket))
}

// awaitLink waits for the first node, which can make the link only once this process exists.
func awaitLink() (err error) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		_, err = net.InterfaceByName(link)
		if err == nil {
			break
		}
	}
	return err
}
