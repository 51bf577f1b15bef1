package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/fixture"
)

// tenObjects are one app's. No node could run so many Deployments, so they want no pods.
const tenObjects = `{apiVersion: v1, kind: ConfigMap, metadata: {name: $APP}, data: {a: b}}
{apiVersion: v1, kind: ConfigMap, metadata: {name: $APP-dashboard}, data: {a: b}}
{apiVersion: v1, kind: Secret, metadata: {name: $APP}, stringData: {a: b}}
{apiVersion: v1, kind: ServiceAccount, metadata: {name: $APP}}
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: $APP}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: $APP}, roleRef: {kind: Role, name: $APP}, subjects: [{kind: Group, name: $APP}]}
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: $APP}, spec: {podSelector: {matchLabels: {app: $APP}}}}
{apiVersion: batch/v1, kind: CronJob, metadata: {name: $APP}, spec: {schedule: "@yearly", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}}
{apiVersion: apps/v1, kind: Deployment, metadata: {name: $APP}, spec: {replicas: 0, selector: {matchLabels: {app: $APP}}, template: {metadata: {labels: {app: $APP}}, spec: {containers: [{name: a, image: a}]}}}}
{apiVersion: $GROUP/v1, kind: Widget, metadata: {name: $APP}}`

// largeSets has wait -f and kubectl get -f go through thousands of objects that are all ready.
func (r *run) largeSets(ctx context.Context) error {
	var requests, memory [2]float64
	for i, size := range r.bothSizes(5000) {
		n, file, err := r.applySet(ctx, max(1, size/10))
		if err != nil {
			return err
		}
		flags := []string{"--namespace", n.Name, "-f", file}
		var ours, theirs []float64
		timed := func(into *[]float64, program string, args ...string) func() error {
			return func() error {
				began := time.Now()
				peak, err := runMetered(r.Command(ctx, program, append(args, flags...)...))
				if *into = append(*into, time.Since(began).Seconds()); into == &ours {
					memory[i] = max(memory[i], peak)
				}
				return err
			}
		}
		for range 3 {
			if err := r.interleave(timed(&ours, "kubectl-ready", "wait"), timed(&theirs, "kubectl", "get")); err != nil {
				return err
			}
		}
		log, err := r.Run(ctx, "kubectl-ready", append([]string{"wait", "-v=6"}, flags...)...)
		if err != nil {
			return err
		}
		requests[i] = float64(strings.Count(log, `"Response" verb=`))
		group := thousands(size) + " objects"
		r.AddRatio(group+": time against `kubectl get -f`", ours, theirs, report.AtMost(1))
		r.Add(group+": requests", requests[i], "", nil)
		r.AddSeries(group, "`kubectl ready wait -f`", "s", ours)
		r.AddSeries(group, "`kubectl get -f`", "s", theirs)
	}
	r.Add("Growth of the requests, for ten times the objects", requests[1]/requests[0], "×", report.AtMost(10))
	r.Add("Peak memory, at the larger size", memory[1], "MiB", nil)
	r.Add("Its growth", memory[1]/memory[0], "×", report.AtMost(10))
	return nil
}

func (r *run) applySet(ctx context.Context, apps int) (n *fixture.Namespace, file string, err error) {
	if n, err = r.NewNamespace(ctx); err != nil {
		return nil, "", err
	}
	_, establish, err := establishedCRD(ctx, n, "set")
	if err := errors.Join(err, establish()); err != nil {
		return nil, "", err
	}
	var documents []string
	for i := range apps {
		documents = append(documents, strings.Split(strings.NewReplacer("$APP", fmt.Sprint("app-", i), "$GROUP", "set."+n.Group()).Replace(tenObjects), "\n")...)
	}
	err = inParallel(ctx, len(documents), 8, func(ctx context.Context, i int) error {
		object := &unstructured.Unstructured{}
		return errors.Join(yaml.Unmarshal([]byte(documents[i]), object), n.Create(ctx, object))
	})
	file = filepath.Join(filepath.Dir(r.Kubeconfig), n.Name+".yaml")
	// kubectl takes a file that begins with a brace for JSON.
	return n, file, errors.Join(err, os.WriteFile(file, []byte("---\n"+strings.Join(documents, "\n---\n")), 0o644), r.awaitCalm(ctx))
}

// runMetered returns the peak memory in MiB that was last seen. The kernel's own account would include this process's.
func runMetered(cmd *exec.Cmd) (peak float64, err error) {
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			return peak, err
		case <-time.After(10 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
			_, line, _ := strings.Cut(string(status), "VmHWM:")
			var kib float64
			_, _ = fmt.Sscan(line, &kib)
			peak = max(peak, kib/1024)
		}
	}
}
