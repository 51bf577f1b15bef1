// Command recording writes docs/wait.svg, in which a pod is held, says why, and starts once the cause is mended.
// The commands and their output are real. Only the pace is set, so that it can be read.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/fixture"
)

// step is a command, which is run once the pod has got as far as await says.
type step struct {
	await   fixture.PodCheck
	command string
}

var script = []step{
	{nil, "grep ready.io shop.yaml"},
	{nil, "kubectl apply -f shop.yaml"},
	{fixture.Held("service:db"), "kubectl get pod shop"},
	{nil, "kubectl ready status shop"},
	{nil, "kubectl scale deployment db --replicas=1"},
	{fixture.InPhase(corev1.PodRunning), "kubectl get pod shop"},
}

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	if err := errors.Join(tools.System(ctx, "termtosvg"), os.Chdir(filepath.Join(tools.Root(), "test", "recording"))); err != nil {
		return err
	}
	session, err := record(ctx)
	if err != nil {
		return err
	}
	return render(ctx, session, filepath.Join(tools.Root(), "docs", "wait.svg"))
}

func record(ctx context.Context) (session []exchange, err error) {
	env, err := fixture.Start(ctx, fixture.Options{Progress: func(step string) { log.Println(step) }})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, env.Stop(context.WithoutCancel(ctx))) }()
	if err := env.Install(ctx); err != nil {
		return nil, err
	}
	if _, err := env.Run(ctx, "kubectl", "apply", "-f", "db.yaml"); err != nil {
		return nil, err
	}
	namespace := &fixture.Namespace{Env: env, Name: corev1.NamespaceDefault}
	for _, s := range script {
		if s.await != nil {
			if _, err := namespace.AwaitPod(ctx, "shop", s.await); err != nil {
				return nil, err
			}
		}
		output, err := execute(ctx, env, strings.Fields(s.command))
		if err != nil {
			return nil, err
		}
		log.Printf("$ %s\n%s", s.command, output)
		session = append(session, exchange{s.command, output})
	}
	return session, nil
}

func execute(ctx context.Context, env *fixture.Env, words []string) (string, error) {
	if words[0] == "kubectl" {
		return env.Run(ctx, words[0], words[1:]...)
	}
	output, err := exec.CommandContext(ctx, words[0], words[1:]...).Output()
	return string(output), err
}
