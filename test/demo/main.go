// Command demo runs one workload too early, twice: without the annotation it fails, and with it, it waits and succeeds.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/fixture"
)

const (
	account      = "default-editor"
	requirements = "rbac:" + account + ",crd:poddefaults"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	d := &demo{began: time.Now()}
	if err := d.run(ctx); err != nil {
		if ctx.Err() != nil {
			err = errors.New("interrupted")
		}
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

type demo struct {
	*fixture.Namespace
	began time.Time
}

func (d *demo) say(text string) {
	fmt.Printf("[%3.0fs] %s\n", time.Since(d.began).Seconds(), text)
}

func (d *demo) run(ctx context.Context) (err error) {
	options := fixture.FromEnvironment()
	options.Progress = d.say
	env, err := fixture.Start(ctx, options)
	if err != nil {
		return err
	}
	defer func() {
		d.say("Cleaning up")
		ctx := context.WithoutCancel(ctx)
		if d.Namespace != nil {
			err = errors.Join(err, d.Delete(ctx))
		}
		err = errors.Join(err, env.Stop(ctx))
	}()
	if err := env.Install(ctx); err != nil {
		return err
	}
	if d.Namespace, err = env.NewNamespace(ctx); err != nil {
		return err
	}
	for _, act := range []func(context.Context) error{d.failWithout, d.waitWith, d.bind, d.define} {
		fmt.Println()
		if err := act(ctx); err != nil {
			return err
		}
	}
	fmt.Println()
	d.say("It succeeded first time, with no restart. To try your own pods: make cluster-up")
	return nil
}

func (d *demo) pod(name string, annotations map[string]string) *corev1.Pod {
	pod := d.Env.Pod(name, annotations, "create", "/apis/"+d.Group()+"/v1/namespaces/"+d.Name+"/poddefaults",
		`{"apiVersion":"`+d.Group()+`/v1","kind":"PodDefault","metadata":{"name":"example"}}`)
	pod.Spec.ServiceAccountName = account
	return pod
}

func (d *demo) failWithout(ctx context.Context) error {
	d.say("A pod creates a PodDefault as " + account + ". Neither its RoleBinding nor the CRD is there yet.")
	if err := d.Create(ctx, fixture.Account(account), d.pod("plain", nil)); err != nil {
		return err
	}
	if _, err := d.AwaitPod(ctx, "plain", fixture.InPhase(corev1.PodFailed)); err != nil {
		return err
	}
	return d.show(ctx, "logs plain")
}

func (d *demo) waitWith(ctx context.Context) error {
	d.say("The same pod, with one annotation:  " + names.Requires + ": " + requirements)
	if err := d.Create(ctx, d.pod("gated", map[string]string{names.Requires: requirements})); err != nil {
		return err
	}
	if _, err := d.AwaitPod(ctx, "gated", fixture.Held("rbac:")); err != nil {
		return err
	}
	return d.show(ctx, "get pods", "ready status gated")
}

func (d *demo) bind(ctx context.Context) error {
	d.say("The RoleBinding arrives.")
	role := fixture.Role("edit", fixture.Rules(d.Group(), "poddefaults", "create"))
	if err := d.Create(ctx, role, fixture.Binding(account, "Role", role.Name)); err != nil {
		return err
	}
	if _, err := d.AwaitLog(ctx, "gated", names.Container, "ok       rbac:"); err != nil {
		return err
	}
	return d.show(ctx, "logs gated -c "+names.Container)
}

func (d *demo) define(ctx context.Context) error {
	d.say("The CRD arrives.")
	if err := d.Create(ctx, fixture.CRD("PodDefault", "poddefaults", d.Group(), "v1")); err != nil {
		return err
	}
	if _, err := d.AwaitPod(ctx, "gated", fixture.SucceededFirstTime); err != nil {
		return err
	}
	return d.show(ctx, "logs gated -c "+fixture.App, "get pods")
}

// show runs kubectl commands as if they were typed.
func (d *demo) show(ctx context.Context, commands ...string) error {
	for _, command := range commands {
		out, err := d.Env.Run(ctx, "kubectl", append(strings.Fields(command), "--namespace", d.Name)...)
		if err != nil {
			return err
		}
		fmt.Printf("\n    $ kubectl %s\n", command)
		for line := range strings.Lines(out) {
			fmt.Println(strings.TrimRight("    "+line, " \n"))
		}
	}
	return nil
}
