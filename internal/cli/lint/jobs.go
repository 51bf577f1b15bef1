package lint

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"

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
			vanishing := gates.Bind(plain, gates.Waiter{Namespace: node.Namespace}, gates.Policy{}).Check(ctx, &l.cluster).Notes
			for _, note := range vanishing {
				if !r.Once {
					report(Warning, note.Reason, note.Message)
				}
			}
			image := from.images[r.Container]
			switch images := l.jobImages(ctx, r, node.Namespace); {
			case len(images) == 0 || image == "":
			case r.SameImage && !slices.Contains(images, image):
				report(Error, CodeJobImage, fmt.Sprintf("the Job does not run the app's image, %s, so image=same never holds; give both the same, or name the app with container=", image))
			case !r.SameImage && len(vanishing) > 0 && slices.Contains(images, image):
				report(Warning, CodeEarlierJob, "on an upgrade this can pass on the last release's Job, before the new one has run; add image=same")
			}
		}
	}
}

func (l *linter) jobImages(ctx context.Context, r requires.Requirement, namespace string) (images []string) {
	o := gates.Objects{Resource: batchv1.SchemeGroupVersion.WithResource("jobs"), Namespace: cmp.Or(r.Namespace, namespace), Selector: r.Selector}
	_ = l.cluster.List(ctx, o, func(item []byte) error {
		var job batchv1.Job
		if _ = json.Unmarshal(item, &job); r.Name == "" || r.Name == job.Name {
			for _, c := range slices.Concat(job.Spec.Template.Spec.InitContainers, job.Spec.Template.Spec.Containers) {
				images = append(images, c.Image)
			}
		}
		return nil
	})
	return images
}
