//go:build linux

// Command node is the first process of a node of the built-in cluster. It starts and supervises
// everything else there, and refuses to run anywhere but in a sandbox.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"ready.io/readygate/test/cluster/internal/layout"
	"ready.io/readygate/test/relay"
	"ready.io/readygate/test/sandbox"
)

// node is this process's own.
type node struct {
	layout.Node
	state          string // the cluster's folder
	apiServerFlags []string
	procs          *supervisor
	snapshotter    string
}

func main() {
	log.SetFlags(log.Ltime | log.Lmicroseconds)
	if err := sandbox.Enter(); err != nil {
		log.Fatal(err)
	}
	if len(os.Args) < 3 || !slices.Contains([]string{layout.RoleOnly, layout.RoleFirst, layout.RoleSecond}, os.Args[2]) {
		log.Fatal("usage: node STATE-FOLDER only|first|second [API-SERVER-FLAG...]")
	}
	log.Fatal(run(context.Background(), os.Args[1], os.Args[2], os.Args[3:]))
}

func run(ctx context.Context, state, role string, apiServerFlags []string) error {
	syscall.Umask(0o022)
	if err := os.Setenv("PATH", filepath.Join(state, "bin")+":"+sandbox.Path); err != nil {
		return err
	}
	n := &node{Node: layout.First, state: state, apiServerFlags: apiServerFlags}
	if role == layout.RoleSecond {
		n.Node = layout.Second
	}
	n.procs = newSupervisor(filepath.Join(state, layout.Logs), n.LogPrefix)
	if role == layout.RoleSecond {
		return n.runSecond(ctx)
	}
	return n.runFirst(ctx, role == layout.RoleFirst)
}

func (n *node) runFirst(ctx context.Context, withSecond bool) error {
	syscall.CloseOnExec(layout.APIListenerFD)
	syscall.CloseOnExec(layout.LockFD)
	if err := n.prepare(ctx); err != nil {
		return err
	}
	if err := writePKI(n.state); err != nil {
		return err
	}
	// This socket was opened in the host's network. Nothing else crosses between the two.
	outside, err := net.FileListener(os.NewFile(layout.APIListenerFD, "api"))
	if err != nil {
		return err
	}
	failed, control := make(chan error), n.control()
	balancer := relay.NewBalancer(ctx, n.APIServer())
	if withSecond {
		balancer = relay.NewBalancer(ctx, n.APIServer(), layout.Second.APIServer())
		second, err := n.startSecond(ctx, balancer, failed)
		if err != nil {
			return fmt.Errorf("starting the second node: %w", err)
		}
		second.takeOrders(control)
	}
	if err := n.procs.start("etcd", "kube-apiserver", "containerd"); err != nil {
		return err
	}
	go func() { failed <- balancer.Serve(outside) }()
	go func() { failed <- control.serve(ctx, filepath.Join(n.state, n.ControlSocket)) }()
	return <-failed
}

// prepare isolates the node, and defines its daemons.
func (n *node) prepare(ctx context.Context) error {
	if err := isolate(n.procs, n.Node); err != nil {
		return fmt.Errorf("preparing the sandbox: %w", err)
	}
	n.snapshotter = bestSnapshotter()
	gates, err := gatesOfRelease(ctx, n.procs)
	if err := errors.Join(err, writeConfigs(n.Node, n.snapshotter, gates.alpha)); err != nil {
		return err
	}
	for name, args := range daemonFlags(n.Node, gates, n.apiServerFlags) {
		n.procs.define(name, args)
	}
	return nil
}
