package wait

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/manifest"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/pkg/gates"
)

const parallelDryRuns = 8

// dryRun holds when every API server would accept every object of a file or folder from the caller.
type dryRun struct {
	cluster   gates.Reader
	namespace string
	objects   []manifest.Object
}

func newDryRun(live *cluster.Cluster, file, namespace string, stdin io.Reader) (query.Query, error) {
	objects, err := manifest.Objects(file, stdin)
	d := &dryRun{cluster: live, namespace: namespace, objects: objects}
	return query.Plain("dryrun "+file, d.check), err
}

// check is always Transient: no watch tells when admission changes its mind.
func (d *dryRun) check(ctx context.Context, reader gates.Reader) gates.Result {
	accepted := d.tryAll(ctx).Polled()
	if accepted.State != gates.Ready {
		return accepted
	}
	change := gates.Change{What: "the first success of the dry run", ID: "dry run", Age: gates.UnknownAge(reader)}
	return gates.AllOf(accepted, change.Confirmed(ctx, reader, func(ctx context.Context, server gates.APIServer) (gates.Result, error) {
		return (&dryRun{server, d.namespace, d.objects}).tryAll(ctx), nil
	}))
}

func (d *dryRun) tryAll(ctx context.Context) gates.Result {
	kinds := map[schema.GroupVersionKind]servedKind{}
	for _, o := range d.objects {
		kind := o.GroupVersionKind()
		if _, known := kinds[kind]; !known {
			resource, err := gates.ResolveKind(ctx, d.cluster, kind)
			kinds[kind] = servedKind{resource, err}
		}
	}
	attempts := make([]attempt, len(d.objects))
	// Every object must have an attempt, even once ctx has ended: an empty one would count as accepted.
	workqueue.ParallelizeUntil(context.WithoutCancel(ctx), parallelDryRuns, len(d.objects), func(i int) {
		attempts[i] = d.try(ctx, d.objects[i], kinds[d.objects[i].GroupVersionKind()])
	})
	return judge(attempts)
}

// servedKind is what discovery says of one kind.
type servedKind struct {
	gates.Resource
	err error
}

var errTerminating = errors.New("terminating")

// attempt is the API server's answer for one object.
type attempt struct {
	object manifest.Object
	exists bool
	err    error
}

func (d *dryRun) try(ctx context.Context, o manifest.Object, kind servedKind) attempt {
	if kind.err != nil {
		return attempt{object: o, err: kind.err}
	}
	target := gates.Objects{Resource: kind.GroupVersionResource}
	if kind.Namespaced {
		target.Namespace = cmp.Or(o.Metadata.Namespace, d.namespace)
	}
	_, err := d.cluster.DryRun(ctx, target, o.JSON, metav1.FieldValidationStrict)
	if !apierrors.IsAlreadyExists(err) || o.Metadata.Name == "" {
		return attempt{object: o, err: err}
	}

	// What the caller applies next will be an update, which other webhooks and rules may judge.
	target.Name = o.Metadata.Name
	body, err := d.cluster.DryRun(ctx, target, o.JSON, metav1.FieldValidationStrict)
	var applied metav1.PartialObjectMetadata
	if err == nil {
		err = json.Unmarshal(body, &applied)
	}
	if applied.DeletionTimestamp != nil {
		err = errTerminating
	}
	return attempt{object: o, exists: true, err: err}
}

// stable removes what differs between two tries of one object: ports, and the name the server made up.
func (a attempt) stable() string {
	message := gates.WithoutLocalAddress(a.err.Error())
	if prefix := a.object.Metadata.GenerateName; a.object.Metadata.Name == "" {
		message = regexp.MustCompile(regexp.QuoteMeta(prefix)+`[a-z0-9]{5}\b`).ReplaceAllLiteralString(message, prefix+"*")
	}
	return fmt.Sprintf("%s: %s", a.object, message)
}
