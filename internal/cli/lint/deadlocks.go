package lint

import (
	"context"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/internal/deadlock"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// readKinds are those whose content says what a requirement needs. Of any other, only the name matters.
var readKinds = []string{"Service", "Job", "APIService", "CustomResourceDefinition", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"}

// addObject puts an object in the cluster that the manifests would make.
func (l *linter) addObject(o *object, version string) {
	metadata := o.fields.Child("metadata")
	stub := deadlock.Manifest{
		GroupVersionKind: schema.FromAPIVersionAndKind(version, o.kind), Namespace: o.namespace, Name: o.name,
		Labels: metadata.Child("labels").Strings(), JSON: []byte("{}"),
	}
	if o.is("Job") {
		stub.Group, stub.Labels = "batch", jobLabels(o.fields, o.fields.Child("spec").Child("template").Child("metadata").Child("labels").Strings())
	}
	if slices.Contains(readKinds, o.kind) {
		content := map[string]any{"metadata": map[string]any{"name": o.name, "namespace": o.namespace, "annotations": metadata.Child("annotations").Strings()}}
		o.fields.Decode(&content, "spec", "webhooks")
		stub.JSON, _ = json.Marshal(content)
	}
	l.cluster.Add(stub)
	o.stage = deadlock.StageOf(o.kind, metadata.Child("annotations").Strings(), stub.Labels)
	for _, namespace := range []string{o.namespace, ""} { // it may be cluster-scoped
		l.nodes = append(l.nodes, deadlock.Node{Kind: o.kind, Namespace: namespace, Name: o.name, Object: true, Replicas: 1, Stage: o.stage})
		l.origins = append(l.origins, origin{})
	}
}

func (l *linter) reportCycles(ctx context.Context) {
	for _, cycle := range deadlock.Cycles(ctx, &l.cluster, l.nodes) {
		severity, code, advice := Error, CodeCycle, "; none of them can start, so remove one of these requirements"
		if len(cycle.Steps) == 1 {
			code, advice = CodeWaitsForSelf, "; remove that requirement"
		}
		switch {
		case cycle.OnlyIf != "":
			severity, advice = Note, ""
		case cycle.EndsOnTimeout:
			severity, advice = Warning, "; only a time-out ends this wait"
		}
		first := cycle.Steps[0]
		from := l.origins[first.Index]
		l.addIn(from.file, from.positions[first.Why], severity, code, from.object, cycle.String()+advice)
	}
}

// reportVanishingJobs has the real check look at the Jobs. A hook may wait for another: it has no later pods.
func (l *linter) reportVanishingJobs(ctx context.Context) {
	for i, node := range l.nodes {
		for _, r := range node.Requires {
			if r.Kind != requires.Job || node.Stage != nil && node.Stage.IsHook() {
				continue
			}
			from := l.origins[i]
			for _, note := range gates.Bind(r, gates.Waiter{Namespace: node.Namespace}, gates.Policy{}).Check(ctx, &l.cluster).Notes {
				l.addIn(from.file, from.positions[r.Redacted()], Warning, note.Reason, from.object, note.Message)
			}
		}
	}
}
