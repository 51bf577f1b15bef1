package bench

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/apply/order"
	"ready.io/readygate/internal/manifest"
	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/bench/stats"
	"ready.io/readygate/test/fixture"
)

// installer is one way to install a platform. It returns once the Deployments are available.
type installer struct {
	name    string
	rounds  int
	install func(context.Context, *fixture.Platform) error
}

// apply installs a manifest shaped like Kubeflow's, one install at a time.
func (l *lab) apply() {
	l.largeOrder()
	ours := installer{"`kubectl ready apply`", 3, func(ctx context.Context, p *fixture.Platform) error {
		_, err := p.Pipe(ctx, inKubeflowsOrder(p), "kubectl-ready", "apply", "-f", "-")
		return err
	}}
	slowLoop := installer{"Kubeflow's loop, with its 20 s pause", 1, loop(20 * time.Second)} // its time is nearly all pauses
	byHand := installer{"a script ordered by hand", 3, installByHand}
	all := []installer{ours, slowLoop, {"the same loop, with a 1 s pause", 3, loop(time.Second)}, byHand}

	seconds, bare, missed := map[string][]float64{}, map[string]int{}, map[string]int{}
	var runs []func()
	for _, way := range all {
		for range scaled(way.rounds) {
			runs = append(runs, func() {
				p, began := l.NewPlatform(), time.Now()
				l.must(way.install(l.ctx, p))
				seconds[way.name] = append(seconds[way.name], time.Since(began).Seconds())
				pods, err := p.PodsWithoutSidecar(l.ctx)
				l.must(err)
				resources, err := p.ResourcesThatMissedTheirHook(l.ctx)
				l.must(err)
				bare[way.name] += len(pods)
				missed[way.name] += len(resources)
				l.remove(p)
			})
		}
	}
	l.interleave(runs...)

	l.Add("Time against Kubeflow's loop", stats.RatioOfMedians(seconds[ours.name], seconds[slowLoop.name]), "×", report.AtMost(0.5))
	l.AddRatio("Time against a script ordered by hand", seconds[ours.name], seconds[byHand.name], report.AtMost(1.2))
	for _, way := range all {
		var target *report.Target
		if way.name == ours.name {
			target = report.AtMost(0)
		}
		installs := len(seconds[way.name])
		l.Add(fmt.Sprintf("Pods left without a sidecar, of %d, by %s", 3*installs, way.name), float64(bare[way.name]), "", target)
		l.Add(fmt.Sprintf("Custom resources that missed their hook, of %d, with %s", 2*installs, way.name), float64(missed[way.name]), "", target)
		l.AddSeries("Install a platform", way.name, "s", seconds[way.name])
	}
}

// remove returns once the pods are gone, so that they take nothing from the next install.
func (l *lab) remove(p *fixture.Platform) {
	l.must(p.Delete(l.ctx))
	for _, namespace := range []string{p.Name, p.Name + "-system"} {
		l.must(fixture.Await(l.ctx, "the platform's pods to go", func(ctx context.Context) error {
			pods, err := l.api.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
			if err == nil && len(pods.Items) > 0 {
				err = fmt.Errorf("%s is still there", pods.Items[0].Name)
			}
			return err
		}))
	}
}

var kindOfDocument = regexp.MustCompile(`(?m)^kind: (\w+)`)

// inKubeflowsOrder sorts by kind as the sortOptions of Kubeflow's example do.
func inKubeflowsOrder(p *fixture.Platform) []string {
	kinds := strings.Fields(`Namespace CustomResourceDefinition MutatingWebhookConfiguration ServiceAccount ClusterRole ClusterRoleBinding
		ConfigMap Service Deployment Certificate Issuer Notebook Pipeline ValidatingWebhookConfiguration`)
	rank := func(document string) int { return slices.Index(kinds, kindOfDocument.FindStringSubmatch(document)[1]) }
	documents := p.Documents(fixture.PlatformParts...)
	slices.SortStableFunc(documents, func(a, b string) int { return rank(a) - rank(b) })
	return documents
}

func kubectlApply(ctx context.Context, p *fixture.Platform, documents []string, flags ...string) (string, error) {
	return p.Pipe(ctx, documents, "kubectl", append([]string{"apply", "--server-side", "--force-conflicts", "-f", "-"}, flags...)...)
}

func awaitAvailable(ctx context.Context, p *fixture.Platform) error {
	_, err := p.Pipe(ctx, nil, "kubectl", "wait", "--for=condition=Available", "deployments", "--all-namespaces", "--selector=platform="+p.Name, "--timeout=5m")
	return err
}

func loop(pause time.Duration) func(context.Context, *fixture.Platform) error {
	return func(ctx context.Context, p *fixture.Platform) error {
		for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(pause) {
			if _, err := kubectlApply(ctx, p, inKubeflowsOrder(p)); err == nil {
				return awaitAvailable(ctx, p)
			} else if time.Now().After(deadline) {
				return err
			}
		}
	}
}

// installByHand applies each part as soon as a dry run shows the effect of the hook that it needs.
func installByHand(ctx context.Context, p *fixture.Platform) error {
	pod := []string{fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: trial, namespace: %s}, spec: {containers: [{name: app, image: app}]}}", p.Name)}
	for _, stage := range []struct {
		trial       []string
		shows, part string
	}{
		{nil, "", "base"},
		{p.Documents("certificates"), "", "certificates"},
		{pod, "mesh-1", "defaults"},
		{pod, "defaults-1", "workloads"},
		{p.Documents("resources"), "admitted", "resources"},
	} {
		if err := fixture.Await(ctx, "the hooks of "+stage.part, func(ctx context.Context) error {
			if stage.trial == nil {
				return nil
			}
			out, err := kubectlApply(ctx, p, stage.trial, "--dry-run=server", "--output=yaml")
			if err == nil && strings.Count(out, stage.shows) < len(stage.trial) {
				err = fmt.Errorf("no %q in:\n%s", stage.shows, out)
			}
			return err
		}); err != nil {
			return err
		}
		if _, err := kubectlApply(ctx, p, p.Documents(stage.part)); err != nil {
			return err
		}
	}
	return awaitAvailable(ctx, p)
}

// largeOrder orders one platform, and workloads under its hooks, each with an account, a binding, settings and a custom resource.
func (l *lab) largeOrder() {
	p := l.NewPlatform()
	documents := p.Documents(fixture.PlatformParts...)
	for i := 0; len(documents) < scaled(5000); i++ {
		metadata := fmt.Sprintf("metadata: {name: app-%d, namespace: %s}", i, p.Name)
		documents = append(documents,
			fmt.Sprintf("{apiVersion: v1, kind: ServiceAccount, %s}", metadata),
			fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, %s}", metadata),
			fmt.Sprintf("{apiVersion: %s/v1, kind: Notebook, %s}", p.Group, metadata),
			fmt.Sprintf("{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, %s, roleRef: {kind: ClusterRole, name: %s-issuer}, subjects: [{kind: ServiceAccount, name: app-%d}]}", metadata, p.Name, i),
			fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, %s, spec: {template: {spec: {serviceAccountName: app-%d, containers: [{name: app, envFrom: [{configMapRef: {name: app-%[2]d}}]}]}}}}", metadata, i))
	}
	objects, err := manifest.Objects(manifest.Stdin, strings.NewReader(strings.Join(documents, "\n---\n")))
	l.must(err)
	began := time.Now()
	_, err = order.Of(objects, order.Target{Namespace: p.Name})
	l.must(err)
	l.Add("Time to order "+thousands(len(objects))+" objects", time.Since(began).Seconds(), "s", report.Under(1))
}
