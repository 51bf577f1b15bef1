package lint

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"

	"ready.io/readygate/internal/hooks"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// reportJobs says where a requirement on a Job needs once=true or image=same. A hook may wait for another: it has no later pods.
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
			plain := r
			plain.Once, plain.SameImage = false, false
			// The real check knows which Jobs are deleted, or replaced by the next release's.
			vanishing := query.Bind(plain, query.Waiter{Namespace: node.Namespace}, query.Policy{}).Check(ctx, &l.cluster).Notes
			for _, note := range vanishing {
				if !r.Once {
					report(Warning, note.Reason, note.Message)
				}
			}
			image := from.images[r.Container]
			images, byHelm, upgradeEvent := l.describeJobs(ctx, r, node.Namespace)
			if upgradeEvent != "" {
				report(Note, codeUpgradeHook, "the Job is only a "+upgradeEvent+" hook, so `helm install` does not create it, and the first release's pods wait for ever")
			}
			// A digit is taken for a version, which tells one release's Job from the next.
			versioned := strings.ContainsAny(r.Name+r.Selector, "0123456789")
			if versioned && byHelm && len(vanishing) == 0 && !r.Once {
				report(Note, "JobWillVanish", "if the next upgrade renames the Job, Helm deletes this one, and this release's later pods wait for ever; add once=true")
			}
			switch {
			case len(images) == 0 || image == "":
			case r.SameImage && !slices.Contains(images, image):
				report(Error, codeJobImage, fmt.Sprintf("the Job does not run the app's image, %s, so image=same never holds; give both the same, or name the app with container=", image))
			case !r.SameImage && len(vanishing) > 0 && slices.Contains(images, image):
				report(Warning, codeEarlierJob, "on an upgrade this can pass on the last release's Job, before the new one has run; add image=same")
			case !r.SameImage && len(vanishing) > 0 && r.Once && !versioned:
				report(Note, codeEarlierJob, "the first release's Job counts for all later ones; if each has a migration, put the version in the Job's name or in a label that the requirement selects")
			}
		}
	}
}

// describeJobs reads the Jobs that r names. upgradeEvent is set if one of them is a hook that Helm runs only in an upgrade.
func (l *linter) describeJobs(ctx context.Context, r requires.Requirement, namespace string) (images []string, byHelm bool, upgradeEvent string) {
	o := gates.Objects{Resource: batchv1.SchemeGroupVersion.WithResource("jobs"), Namespace: cmp.Or(r.Namespace, namespace), Selector: r.Selector}
	_ = l.cluster.List(ctx, o, func(item []byte) error {
		var job batchv1.Job
		_ = json.Unmarshal(item, &job)
		if r.Name == "" || r.Name == job.Name {
			if hook := hooks.Read(job.Annotations); hook.Phase(hooks.HelmInstall) == hooks.Never && len(hook.ArgoPhases) == 0 {
				upgradeEvent = hook.Event(hooks.HelmUpgrade)
			}
			byHelm = byHelm || job.Labels["app.kubernetes.io/managed-by"] == "Helm"
			for _, c := range slices.Concat(job.Spec.Template.Spec.InitContainers, job.Spec.Template.Spec.Containers) {
				images = append(images, c.Image)
			}
		}
		return nil
	})
	return images, byHelm, upgradeEvent
}
