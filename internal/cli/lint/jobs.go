package lint

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"

	"ready.io/readygate/internal/hooks"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// reportJobs says where the Job that a pod waits for cannot come.
func (l *linter) reportJobs(ctx context.Context) {
	for i, node := range l.nodes {
		for _, r := range node.Requires {
			if r.Kind != requires.Job || node.Stage != nil && node.Stage.IsHook() {
				continue
			}
			from := l.origins[i]
			report := func(severity Severity, code, message string) {
				l.addIn(from.file, from.positions[r.Redacted()], severity, code, from.object, message)
			}
			images, upgradeEvent := l.describeJobs(ctx, r, node.Namespace)
			if upgradeEvent != "" {
				report(Note, codeUpgradeHook, "the Job is only a "+upgradeEvent+" hook, so `helm install` does not create it, and the first release's pods wait for ever")
			}
			if image := from.images[r.Container]; r.SameImage && len(images) > 0 && image != "" && !slices.Contains(images, image) {
				report(Error, codeJobImage, fmt.Sprintf("the Job does not run the app's image, %s, so image=same never holds; give both the same, or name the app with container=", image))
			}
		}
	}
}

// describeJobs reads the Jobs that r names. upgradeEvent is set if one of them is a hook that Helm runs only in an upgrade.
func (l *linter) describeJobs(ctx context.Context, r requires.Requirement, namespace string) (images []string, upgradeEvent string) {
	o := gates.Objects{Resource: batchv1.SchemeGroupVersion.WithResource("jobs"), Namespace: cmp.Or(r.Namespace, namespace), Selector: r.Selector}
	_ = l.cluster.List(ctx, o, func(item []byte) error {
		var job batchv1.Job
		_ = json.Unmarshal(item, &job)
		if r.Name == "" || r.Name == job.Name {
			if hook := hooks.Read(job.Annotations); hook.Phase(hooks.HelmInstall) == hooks.Never && len(hook.ArgoPhases) == 0 {
				upgradeEvent = hook.Event(hooks.HelmUpgrade)
			}
			for _, c := range slices.Concat(job.Spec.Template.Spec.InitContainers, job.Spec.Template.Spec.Containers) {
				images = append(images, c.Image)
			}
		}
		return nil
	})
	return images, upgradeEvent
}
