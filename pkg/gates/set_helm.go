package gates

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"

	"ready.io/readygate/internal/query/set/helm"
)

// revisions has the objects of the release records that were decoded last. A record can take a second to decode.
var revisions = lru.New(8)

// maxKept bounds, in bytes of text, what is kept of one.
const maxKept = 2 << 20

type revisionKey struct{ uid, resourceVersion string }

func (c *check) helmRelease(ctx context.Context) (Result, error) {
	status, objects, err := c.newestRevision(ctx)
	if err != nil || objects == nil {
		return status, err
	}
	expanded := c.expand("the release", objects)
	if status.State != Ready {
		return status, nil // its objects may say why
	}
	expanded.Evidence = status.Evidence
	return expanded, nil
}

// newestRevision returns objects only for a revision that Helm has finished with.
func (c *check) newestRevision(ctx context.Context) (Result, []setObject, error) {
	var newest *metav1.PartialObjectMetadata
	var others []string
	revision := 0
	records := c.target.matching("owner=helm")
	records.MetadataOnly = true
	if err := list(ctx, c, records, func(record *metav1.PartialObjectMetadata) {
		if name := record.Labels["name"]; name != c.r.Name {
			others = append(others, name)
		} else if n, _ := strconv.Atoi(record.Labels["version"]); n > revision {
			newest, revision = record, n
		}
	}); err != nil {
		return Result{}, nil, err
	}
	release := "release " + c.namespace + "/" + c.r.Name
	if newest == nil {
		return suggest(waiting(reasonNotFound, "%s does not exist", release).
			withHint("Install it, or check the name and namespace with: helm list --all-namespaces"), c.r.Name, slices.Compact(others)), nil, nil
	}

	release = "revision " + strconv.Itoa(revision) + " of " + release
	history := command("helm", inNamespace(c.namespace), []string{"history", c.r.Name})
	result := ready(newest.UID)
	switch status := newest.Labels["status"]; {
	case newest.DeletionTimestamp != nil:
		return waiting("ReleaseNotDeployed", "%s is being deleted", release).withHint("Install it again."), nil, nil
	case status == "failed":
		result = hopeless(waiting("ReleaseFailed", "%s has failed", release).withHint("Upgrade it or roll it back. See why: %s", history))
	case status != "deployed":
		return waiting("ReleaseNotDeployed", "%s is %s", release, quote(status)).
			withHint("Helm is at work, or was interrupted. With --wait it finishes only after the release's own pods have started. See: %s", history), nil, nil
	}
	objects, err := c.objectsOf(ctx, newest)
	if unreadable, ok := errors.AsType[helm.RecordError](err); ok {
		return hopeless(waiting("ReleaseUnreadable", "the record of %s %s", release, unreadable).
			withHint("It is Secret %s. Upgrade the release to write another, or wait for its objects by name.", newest.Name)), nil, nil
	}
	return result, objects, err
}

func (c *check) objectsOf(ctx context.Context, record *metav1.PartialObjectMetadata) ([]setObject, error) {
	// One at a time, since a record that is being decoded takes many times its size.
	end, err := recordTurns.take(ctx, "")
	if err != nil {
		return nil, err
	}
	defer end()
	key := revisionKey{string(record.UID), record.ResourceVersion}
	if known, ok := revisions.Get(key); ok {
		return known.([]setObject), nil
	}
	var secret struct {
		Data struct {
			Release []byte `json:"release"`
		} `json:"data"`
	}
	r := secrets.ref(record.Namespace, record.Name)
	if err := c.cluster.Get(ctx, r.objects(), &secret); err != nil {
		return nil, whileTrying(r.permission("get"), err)
	}
	objects, size := []setObject{}, 0
	_, err = helm.Read(secret.Data.Release, func(object []byte, _ bool) {
		if len(objects) <= maxSetSize && size <= maxKept {
			objects = append(objects, describeObject(object))
			size += len(fmt.Sprint(objects[len(objects)-1]))
		}
	})
	if size > maxKept {
		err = helm.RecordError("has more than 2 MiB of names, labels and subjects")
	}
	if err == nil {
		revisions.Add(key, objects)
	}
	return objects, err
}
