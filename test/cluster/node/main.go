//go:build linux

// Command node is the first process in the built-in cluster's sandbox. It starts and supervises
// everything else, and refuses to run anywhere but in a sandbox.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"syscall"

	"ready.io/readygate/test/cluster/internal/layout"
	"ready.io/readygate/test/sandbox"
)

func main() {
	log.SetFlags(log.Ltime | log.Lmicroseconds)
	if err := sandbox.Enter(); err != nil {
		log.Fatal(err)
	}
	if len(os.Args) < 2 {
		log.Fatal("usage: node STATE-FOLDER [API-SERVER-FLAG...]")
	}
	log.Fatal(run(context.Background(), os.Args[1], os.Args[2:]))
}

func run(ctx context.Context, state string, apiServerFlags []string) error {
	syscall.CloseOnExec(layout.APIListenerFD)
	syscall.CloseOnExec(layout.LockFD)
	syscall.Umask(0o022)
	if err := os.Setenv("PATH", filepath.Join(state, "bin")+":"+sandbox.Path); err != nil {
		return err
	}
	procs := newSupervisor(filepath.Join(state, layout.Logs))
	if err := isolate(procs); err != nil {
		return fmt.Errorf("preparing the sandbox: %w", err)
	}
	snapshotter := bestSnapshotter()
	gate, err := alphaGate(ctx)
	if err := errors.Join(err, writePKI(state), writeConfigs(snapshotter, gate)); err != nil {
		return err
	}
	if gate != "" {
		apiServerFlags = append(apiServerFlags, "--feature-gates="+gate+"=true")
	}
	for name, args := range daemonFlags(apiServerFlags) {
		procs.define(name, args)
	}
	if err := procs.start("etcd", "kube-apiserver", "containerd"); err != nil {
		return err
	}
	failed := make(chan error)
	go func() { failed <- forwardAPI(ctx) }()
	go func() { failed <- serveControl(ctx, filepath.Join(state, layout.ControlSocket), procs, snapshotter) }()
	return <-failed
}
