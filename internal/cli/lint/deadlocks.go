package lint

import (
	"context"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/internal/deadlock"
	"ready.io/readygate/internal/hooks"
)

// readKinds are those whose content says what a requirement needs. Of any other, only the name matters.
var readKinds = []string{"Service", "Job", "APIService", "CustomResourceDefinition", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"}

// listedKinds are those that a set chooses among by their metadata.
var listedKinds = []string{"Deployment", "StatefulSet", "DaemonSet", "Pod"}

// objectKey is how a requirement's needs name an object, but for its namespace.
type objectKey struct{ kind, name string }

// placement is what is kept of every object, in case something waits for it.
type placement struct {
	objectKey
	namespace string
	stages    stages
}

// stages is an object's place in a first install by Helm, and in a first sync by Argo CD.
type stages struct{ helm, argo *deadlock.Stage }

// addObject puts an object in the cluster that the manifests would make.
func (l *linter) addObject(o *object, version string) {
	metadata := o.fields.Child("metadata")
	labels, annotations := metadata.Child("labels").Strings(), metadata.Child("annotations").Strings()
	stub := deadlock.Manifest{GroupVersionKind: schema.FromAPIVersionAndKind(version, o.kind), Namespace: o.namespace, Name: o.name, JSON: []byte("{}")}
	if o.is("Job") {
		stub.Group, labels = "batch", jobLabels(o.fields, o.fields.Child("spec").Child("template").Child("metadata").Child("labels").Strings())
	}
	if isRead := slices.Contains(readKinds, o.kind); isRead || slices.Contains(listedKinds, o.kind) {
		content := map[string]any{"metadata": map[string]any{"name": o.name, "namespace": o.namespace, "labels": labels, "annotations": annotations}}
		if isRead {
			o.fields.Decode(&content, "spec", "webhooks")
		}
		stub.JSON, _ = json.Marshal(content)
		stub.Labels = labels
	}
	l.cluster.Add(stub)
	if o.is("Namespace") {
		l.namespaceLabels[o.name] = labels
	}
	hook := hooks.Read(annotations)
	o.stages = stages{deadlock.StageOf(o.kind, hook, labels, hooks.HelmInstall), deadlock.StageOf(o.kind, hook, labels, hooks.ArgoSync)}
	l.hasPreUpgradeHook = l.hasPreUpgradeHook || hook.Event(hooks.ArgoSync) == "pre-upgrade"
	l.objects = append(l.objects, placement{objectKey{o.kind, o.name}, o.namespace, o.stages})
}

// addNeededObjects makes nodes only of the objects that something waits for. No other can be in a cycle, and nodes are large.
func (l *linter) addNeededObjects(ctx context.Context) {
	asked, needed := map[string]bool{}, map[objectKey]bool{}
	for _, node := range l.nodes {
		for _, r := range node.Requires {
			if key := node.Namespace + " " + r.String(); !asked[key] {
				asked[key] = true
				for _, need := range deadlock.Needs(ctx, &l.cluster, r, node.Namespace) {
					needed[objectKey{need.Kind, need.Name}] = true
				}
			}
		}
	}
	for _, o := range slices.DeleteFunc(l.objects, func(o placement) bool { return !needed[o.objectKey] }) {
		for _, namespace := range []string{o.namespace, ""} { // it may be cluster-scoped
			l.nodes = append(l.nodes, deadlock.Node{Kind: o.kind, Namespace: namespace, Name: o.name, Object: true, Replicas: 1, Stage: o.stages.helm})
			l.origins = append(l.origins, origin{argoStage: o.stages.argo})
		}
	}
}

// findCycles adds to the cycles of a Helm install those that arise only under Argo CD, which orders a pre-upgrade hook differently.
func (l *linter) findCycles(ctx context.Context) []deadlock.Cycle {
	found := deadlock.Cycles(ctx, &l.cluster, l.nodes)
	if !l.hasPreUpgradeHook {
		return found
	}
	nodes := slices.Clone(l.nodes)
	for i := range nodes {
		nodes[i].Stage = l.origins[i].argoStage
	}
	for _, cycle := range deadlock.Cycles(ctx, &l.cluster, nodes) {
		isKnown := func(known deadlock.Cycle) bool { return slices.Contains(known.Members, cycle.Steps[0].Index) }
		if !slices.ContainsFunc(found, isKnown) {
			cycle.OnlyIf = "Argo CD installs the release, since it runs pre-upgrade hooks in the first sync too"
			found = append(found, cycle)
		}
	}
	return found
}

func (l *linter) reportCycles(ctx context.Context) {
	l.addNeededObjects(ctx)
	for _, cycle := range l.findCycles(ctx) {
		severity, code, advice := Error, codeCycle, "; none of them can start, so remove one of these requirements"
		if len(cycle.Steps) == 1 {
			code, advice = codeWaitsForSelf, "; remove that requirement"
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
