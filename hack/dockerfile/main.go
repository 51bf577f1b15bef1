//go:build linux

// Command dockerfile builds the Dockerfile with buildah, offline and unprivileged, and checks that it
// gives the same images as a release. This machine's Go and BusyBox stand in for the base image.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"ready.io/readygate/hack/images"
	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/sandbox"
)

const insideArg = "inside"

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var err error
	if len(os.Args) == 3 && os.Args[1] == insideArg {
		err = build(ctx, os.Args[2])
	} else {
		err = check(ctx)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func check(ctx context.Context) (err error) {
	if err := tools.System(ctx, "buildah", "busybox-static", "uidmap"); err != nil {
		return err
	}
	log.Println("Building the release's images")
	want, err := images.Product(ctx, images.Options{Release: true})
	if err != nil {
		return err
	}
	parent, err := tools.Dir("dockerfile")
	if err != nil {
		return err
	}
	lock, err := tools.Lock(filepath.Join(parent, "lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	work := filepath.Join(parent, "work")
	defer func() { err = errors.Join(err, os.RemoveAll(work)) }()
	if err := prepare(ctx, work); err != nil {
		return err
	}

	cmd := exec.CommandContext(ctx, filepath.Join(work, "self"), insideArg, work)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	lifeline, err := sandbox.Start(ctx, cmd)
	if err != nil {
		return err
	}
	defer lifeline.Close()
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("building the Dockerfile: %w", err)
	}
	for i, target := range images.Programs {
		if err := compare(filepath.Join(work, target+".tar"), want[i]); err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		log.Printf("The Dockerfile's %s has the release's files, byte for byte, and its user, entrypoint and labels", target)
	}
	return nil
}

// build runs in the sandbox, where there is no network.
func build(ctx context.Context, work string) error {
	if err := sandbox.Enter(); err != nil {
		return err
	}
	for _, dir := range []string{"/run", "/var/lib"} {
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "mode=755"); err != nil {
			return err
		}
	}
	syscall.Umask(0o022)
	buildah := func(args ...string) error {
		cmd := exec.CommandContext(ctx, "buildah", append([]string{"--storage-driver=vfs", "--root=/var/lib/storage", "--runroot=/run/storage"}, args...)...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = work, os.Stdout, os.Stderr
		cmd.Env = append(os.Environ(), "HOME=/run", "TMPDIR=/run", "XDG_RUNTIME_DIR=/run", "_CONTAINERS_USERNS_CONFIGURED=done")
		return cmd.Run()
	}
	if err := buildah("pull", "--quiet", "docker-archive:base.tar"); err != nil {
		return err
	}
	for _, target := range images.Programs {
		args := []string{"bud", "--isolation=chroot", "--pull-never", "--build-arg=GO_IMAGE=" + standIn, "--target=" + target, "--tag=" + target}
		for _, name := range goFolders {
			args = append(args, "--volume="+filepath.Join(work, name)+":/"+name)
		}
		if err := buildah(append(args, "context")...); err != nil {
			return err
		}
		if err := buildah("push", "--quiet", "localhost/"+target, "docker-archive:"+target+".tar"); err != nil {
			return err
		}
	}
	return nil
}
