package set

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/budget"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/internal/query/set/helm"
	"ready.io/readygate/internal/query/tenancy"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

const (
	// maxKept bounds, in bytes of text, what is kept of one record.
	maxKept = 2 << 20
	// helmPause is how long a release's workloads must have gone unchanged before Helm is taken to be only waiting.
	helmPause = 3 * time.Second
)

// revision is what is kept of a record.
type revision struct {
	helm.Release
	objects []declared
	size    int   // in bytes
	err     error // a helm.RecordError

	uid             types.UID
	resourceVersion string
}

// lastRevision spares a release's part the decoding of a record that has not changed, which can take a second.
type lastRevision struct{ atomic.Pointer[revision] }

// Release returns the part for the newest revision of a Helm release.
func Release(t gates.Target, tests []requires.Requirement, access tenancy.Members) part.Part {
	last := &lastRevision{}
	return part.Part{Key: part.KeyOf("release", t, tests, access), Kind: t.Kind, Join: join,
		Step: func(ctx context.Context, reader gates.Reader) (gates.Result, []part.Part) {
			status, in, err := newestRevision(ctx, reader, t, last)
			if in == nil {
				return gates.OrExplain(status, err), nil
			}
			in.tests, in.access = tests, access
			expanded, parts := in.expand(ctx, reader)
			own := gates.AllOf(status, expanded) // the objects may say why a release has failed
			own.Children = expanded.Children
			return own, parts
		},
	}
}

// newestRevision returns the release's own state, and its objects unless it is on its way out.
func newestRevision(ctx context.Context, reader gates.Reader, t gates.Target, last *lastRevision) (gates.Result, *installation, error) {
	record, others, err := newestRecord(ctx, reader, t.Object)
	name := "release " + t.Object.Namespace + "/" + t.Object.Name
	if record == nil {
		return gates.Waits(gates.ReasonNotFound, "%s does not exist", name).
			WithHint("Install it, or check the name and namespace with: helm list --all-namespaces").Suggesting(t.Object.Name, others), nil, err
	}
	name = "revision " + gates.Quote(record.Labels["version"]) + " of " + name
	history := gates.Command("helm", "-n", t.Object.Namespace, "history", t.Object.Name)
	status := record.Labels["status"]
	notDeployed := gates.Waits(reasons.ReleaseNotDeployed, "%s is %s", name, gates.Quote(status)).WithHint("Helm is at work, or was interrupted. See: %s", history)
	switch {
	case record.DeletionTimestamp != nil:
		return gates.Waits(reasons.ReleaseNotDeployed, "%s is being deleted", name).WithHint("Install it again."), nil, nil
	case status != "deployed" && status != "failed" && !strings.HasPrefix(status, "pending-"):
		return notDeployed, nil, nil
	}
	read, err := last.read(ctx, reader, record)
	if unreadable, ok := errors.AsType[helm.RecordError](err); ok {
		return gates.Waits(reasons.ReleaseUnreadable, "the record of %s %s", name, unreadable).
			WithHint("Helm keeps that record in Secret %s. Upgrade the release to write a new one, or wait for its objects by name.", record.Name).ForGood(), nil, nil
	} else if err != nil {
		return gates.Result{}, nil, err
	}
	in := &installation{
		name: "the release", namespace: cmp.Or(read.Namespace, record.Namespace), objects: read.objects, settings: t.Settings,
		witnesses: []gates.Ref{gates.Secrets.Ref(record.Namespace, record.Name)},
	}
	result := gates.Holds(record.UID)
	if status == "failed" {
		result = gates.Waits(reasons.ReleaseFailed, "%s has failed", name).WithHint("Upgrade it or roll it back. See why: %s", history).ForGood()
	} else if status != "deployed" {
		result = notDeployed.Needing(awaitedByHelm(ctx, reader, in, read.Release)...)
	}
	return gates.AllOf(result, versionOf(name, read.Release, t.Version, history)), in, nil
}

// newestRecord also returns the names of the namespace's other releases.
func newestRecord(ctx context.Context, reader gates.Reader, release gates.Ref) (newest *metav1.PartialObjectMetadata, others []string, _ error) {
	records := gates.Secrets.Ref(release.Namespace, "").Matching("owner=helm")
	records.MetadataOnly = true
	highest := 0
	if err := gates.List(ctx, reader, records, func(record *metav1.PartialObjectMetadata) {
		if name := record.Labels["name"]; name != release.Name {
			others = append(others, name)
		} else if n, _ := strconv.Atoi(record.Labels["version"]); n > highest {
			newest, highest = record, n
		}
	}); err != nil {
		return nil, nil, err
	}
	return newest, slices.Compact(others), nil
}

// versionOf holds unless another version is wanted, and notes what a person may not expect of the revision.
func versionOf(name string, release helm.Release, wanted, history string) gates.Result {
	versions := gates.Quote(gates.JoinNonEmpty(", with app version ", "chart version "+release.ChartVersion, release.AppVersion))
	result := gates.Holds()
	if wanted != "" && !release.HasVersion(wanted) {
		result = gates.Waits(reasons.VersionNotDeployed, "%s has %s, not %s", name, versions, wanted).WithHint("Upgrade it, or see why an upgrade failed: %s", history)
	}
	if release.RolledBackTo > 0 {
		result.Notes = append(result.Notes, gates.Note{Warning: true, Reason: reasons.RolledBack, Message: fmt.Sprintf(
			"%s is a rollback to revision %d, which has %s. To wait for an upgrade, name its version with version=.", name, release.RolledBackTo, versions)})
	}
	if len(release.Subcharts) > 0 {
		result = gates.AllOf(result, gates.NotChecked("any crds folder of the subcharts, which Helm does not record: %s", gates.Quote(strings.Join(release.Subcharts, ", "))))
	}
	return result
}

// awaitedByHelm returns the pods that Helm may be waiting for, under --wait or as hooks. It returns none while Helm
// may still be updating the workloads, whose old versions would pass.
func awaitedByHelm(ctx context.Context, reader gates.Reader, in *installation, release helm.Release) (needs []gates.Need) {
	for _, resource := range gates.Workloads {
		all := gates.Objects{Resource: resource.GroupVersionResource, Namespace: in.namespace, Selector: "app.kubernetes.io/managed-by=Helm", MetadataOnly: true}
		paused := true
		if err := gates.List(ctx, reader, all, func(o *metav1.PartialObjectMetadata) {
			written := gates.LastWrite(o, func(e metav1.ManagedFieldsEntry) bool { return e.Subresource == "" })
			if slices.ContainsFunc(in.objects, func(d declared) bool { return d.is(resource) && d.name == o.Name }) {
				paused = reader.Lasted(fmt.Sprint(o.UID, o.Generation), gates.Age(reader, written), helmPause) && paused
			}
		}); err != nil || !paused {
			return nil
		}
	}
	for _, hook := range release.HookWorkloads {
		needs = append(needs, gates.Need{Kind: hook.Kind, Namespace: in.namespace, Name: hook.Name, Pods: gates.AllPods, UnlessOwn: true})
	}
	return append(needs, in.workloads()...)
}

// read leaves the revision charged to the budget, since it is kept.
func (last *lastRevision) read(ctx context.Context, reader gates.Reader, record *metav1.PartialObjectMetadata) (revision, error) {
	known := last.Load()
	if known == nil || known.uid != record.UID || known.resourceVersion != record.ResourceVersion {
		read, err := readRevision(ctx, reader, record)
		if _, unreadable := errors.AsType[helm.RecordError](err); unreadable {
			read = revision{err: err}
		} else if err != nil {
			return revision{}, err
		}
		read.uid, read.resourceVersion = record.UID, record.ResourceVersion
		known = &read
		last.Store(known)
	}
	return *known, cmp.Or(known.err, budget.Charge(ctx, known.size))
}

func readRevision(ctx context.Context, reader gates.Reader, record *metav1.PartialObjectMetadata) (revision, error) {
	var secret struct {
		Data struct {
			Release []byte `json:"release"`
		} `json:"data"`
	}
	r := gates.Secrets.Ref(record.Namespace, record.Name)
	if err := reader.Get(ctx, r.Objects(), &secret); err != nil {
		return revision{}, gates.WhileTrying(r.Permission("get"), err)
	}
	var objects []declared
	size := 0
	release, err := helm.Read(ctx, secret.Data.Release, func(object []byte, fromCRDsFolder bool) {
		if len(objects) > maxSize || size > maxKept {
			return
		}
		d, _ := describe(object) // Helm keeps its own hooks apart, and takes Argo CD's for ordinary objects
		if fromCRDsFolder {
			// An upgrade, or --skip-crds, does not install it. Any object of its kind waits for it all the same.
			d.role = optional("is in the chart's crds folder, and Helm did not install it")
		}
		objects, size = append(objects, d), size+len(fmt.Sprint(d.objectName, d.podLabels, d.selector, d.subjects))
	})
	if size > maxKept {
		err = helm.RecordError("has more than 2 MiB of names, labels and subjects")
	}
	const perObject, perByte = 512, 4
	return revision{Release: release, objects: objects, size: perObject*len(objects) + perByte*size}, err
}
