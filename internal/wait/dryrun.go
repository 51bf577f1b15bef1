package wait

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/manifest"
	"ready.io/readygate/pkg/gates"
)

const parallelDryRuns = 8

// dryRun holds when the API server would accept every object of a file or folder from the caller.
type dryRun struct {
	client    rest.Interface
	file      string
	namespace string
	objects   []manifest.Object
}

func newDryRun(cfg *rest.Config, file, namespace string, stdin io.Reader) (*dryRun, error) {
	objects, err := manifest.Objects(file, stdin)
	if err != nil {
		return nil, err
	}
	client, err := discovery.NewDiscoveryClientForConfig(cfg)
	if err != nil {
		return nil, err
	}
	return &dryRun{client: client.RESTClient(), file: file, namespace: namespace, objects: objects}, nil
}

func (d *dryRun) Key() string { return "dryrun " + d.file }

// Check is always Transient: no watch tells when admission changes its mind.
func (d *dryRun) Check(ctx context.Context, _ gates.Cluster) gates.Result {
	served := map[string]apiVersion{}
	for _, o := range d.objects {
		if _, known := served[o.APIVersion]; !known {
			served[o.APIVersion] = d.discover(ctx, o.APIVersion)
		}
	}
	attempts := make([]attempt, len(d.objects))
	var group errgroup.Group
	group.SetLimit(parallelDryRuns)
	for i, o := range d.objects {
		group.Go(func() error {
			attempts[i] = d.try(ctx, o, served[o.APIVersion])
			return nil
		})
	}
	_ = group.Wait()
	result := judge(attempts)
	result.Transient = true
	return result
}

// apiVersion is what discovery says of one group version.
type apiVersion struct {
	path      string
	resources []metav1.APIResource
	err       error
}

func (d *dryRun) discover(ctx context.Context, name string) apiVersion {
	version := apiVersion{path: "/apis/" + name}
	if !strings.Contains(name, "/") {
		version.path = "/api/" + name
	}
	body, err := d.client.Get().AbsPath(version.path).Do(ctx).Raw()
	var list metav1.APIResourceList
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	if !apierrors.IsNotFound(err) {
		version.resources, version.err = list.APIResources, err
	}
	return version
}

var (
	errNotServed   = errors.New("not served")
	errTerminating = errors.New("terminating")
)

// attempt is the API server's answer for one object.
type attempt struct {
	object manifest.Object
	exists bool
	err    error
}

func (d *dryRun) try(ctx context.Context, o manifest.Object, version apiVersion) attempt {
	index := slices.IndexFunc(version.resources, func(r metav1.APIResource) bool {
		return r.Kind == o.Kind && !strings.Contains(r.Name, "/")
	})
	if index < 0 {
		return attempt{object: o, err: cmp.Or(version.err, errNotServed)}
	}
	resource := version.resources[index]
	send := func(request *rest.Request) rest.Result {
		return request.AbsPath(version.path).
			NamespaceIfScoped(cmp.Or(o.Metadata.Namespace, d.namespace), resource.Namespaced).
			Resource(resource.Name).
			Param("dryRun", metav1.DryRunAll).
			Param("fieldValidation", metav1.FieldValidationStrict).
			Param("fieldManager", "kubectl-ready").
			Body(o.JSON).Do(ctx)
	}

	err := send(d.client.Post().SetHeader("Content-Type", "application/json")).Error()
	if !apierrors.IsAlreadyExists(err) || o.Metadata.Name == "" {
		return attempt{object: o, err: err}
	}

	// What the caller applies next will be an update, which other webhooks and rules may judge.
	applied := send(d.client.Patch(types.ApplyPatchType).Name(o.Metadata.Name).Param("force", "true"))
	if err := applied.Error(); err != nil {
		return attempt{object: o, exists: true, err: err}
	}
	var stored metav1.PartialObjectMetadata
	body, _ := applied.Raw()
	if err = json.Unmarshal(body, &stored); err == nil && stored.DeletionTimestamp != nil {
		err = errTerminating
	}
	return attempt{object: o, exists: true, err: err}
}

// stable removes what differs between two tries of one object: ports, and the name the server made up.
func (a attempt) stable() string {
	message := cluster.WithoutLocalPorts(a.err.Error())
	if prefix := a.object.Metadata.GenerateName; a.object.Metadata.Name == "" {
		message = regexp.MustCompile(regexp.QuoteMeta(prefix)+`[a-z0-9]{5}\b`).ReplaceAllLiteralString(message, prefix+"*")
	}
	return fmt.Sprintf("%s: %s", a.object, message)
}
