// Command cluster starts and stops a built-in cluster that stays up between commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"ready.io/readygate/test/cluster"
	"ready.io/readygate/test/fixture"
)

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err := errors.New("usage: cluster up|down")
	if len(os.Args) == 2 && os.Args[1] == "up" {
		err = up(ctx, fixture.UpDir())
	} else if len(os.Args) == 2 && os.Args[1] == "down" {
		err = down(fixture.UpDir())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func up(ctx context.Context, dir string) error {
	if _, err := fixture.OpenUp(ctx); err == nil {
		log.Println("The cluster is up already. To run new code, make cluster-down first.")
	} else if err := start(ctx, dir); err != nil {
		return err
	}
	fmt.Printf("\n  export KUBECONFIG=%q PATH=%q:\"$PATH\"\n\n", filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "bin"))
	log.Printf("Pods can use the image %s. Logs are in %s.", cluster.BusyboxImage, filepath.Join(dir, "state", "log"))
	return nil
}

func start(ctx context.Context, dir string) error {
	if err := down(dir); err != nil {
		return err
	}
	env, err := fixture.Start(ctx, fixture.Options{Progress: func(step string) { log.Println(step) }})
	if err != nil {
		return err
	}
	if err := publish(ctx, env, dir); err != nil {
		return errors.Join(err, env.Stop(context.WithoutCancel(ctx)), down(dir))
	}
	return env.Detach()
}

func publish(ctx context.Context, env *fixture.Env, dir string) error {
	if os.Getenv("INSTALL") != "no" {
		if err := env.Install(ctx, "--set=allowAppAccess=true"); err != nil {
			return err
		}
	}
	if err := fixture.LinkPrograms(ctx, filepath.Join(dir, "bin")); err != nil {
		return err
	}
	kubeconfig, err := os.ReadFile(env.Kubeconfig)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(filepath.Join(dir, "kubeconfig"), kubeconfig, 0o600), os.Symlink(env.Cluster.Dir, filepath.Join(dir, "state")))
}

func down(dir string) error {
	if state, err := os.Readlink(filepath.Join(dir, "state")); err == nil {
		if err := cluster.Remove(state); err != nil {
			return err
		}
	}
	return os.RemoveAll(dir)
}
