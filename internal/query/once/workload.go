package once

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/containers"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/jobrun"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

const (
	helmRelease = "meta.helm.sh/release-name"
)

var builtInControllers = []gates.Resource{gates.ReplicaSets, gates.Deployments, gates.StatefulSets, gates.DaemonSets, gates.Jobs, gates.CronJobs}

// Origin is where a waiting pod comes from: its controller or, with none, the pod itself.
type Origin struct {
	Namespace string
	Owner     Owner
	revision  string // the pod's label controller-revision-hash
	// The pod's own, where no template can be relied on.
	image   string
	created int64
}

// Owner is an owner reference without pointers, so that it can be part of a key.
type Owner struct {
	APIVersion, Kind, Name string
	UID                    types.UID
}

// OriginOf returns a pod's origin. image is that of the container which the requirement is about.
func OriginOf(pod *metav1.ObjectMeta, image string) Origin {
	o := Origin{Namespace: pod.Namespace, Owner: controllerOf(pod), revision: pod.Labels[appsv1.ControllerRevisionHashLabelKey]}
	if o.Owner == (Owner{}) {
		o.Owner = Owner{"v1", gates.Pods.Kind, pod.Name, pod.UID}
	}
	if _, builtIn := o.Owner.builtIn(); !builtIn {
		o.image, o.created = image, pod.CreationTimestamp.Unix()
	}
	return o
}

func controllerOf(object *metav1.ObjectMeta) Owner {
	c := metav1.GetControllerOfNoCopy(object)
	if c == nil {
		return Owner{}
	}
	return Owner{c.APIVersion, c.Kind, c.Name, c.UID}
}

func (o Owner) groupKind() schema.GroupKind {
	return schema.FromAPIVersionAndKind(o.APIVersion, o.Kind).GroupKind()
}

func (o Owner) isPod() bool { return o.groupKind() == schema.GroupKind{Kind: gates.Pods.Kind} }

func (o Owner) builtIn() (gates.Resource, bool) {
	for _, resource := range builtInControllers {
		if o.groupKind() == (schema.GroupKind{Group: resource.Group, Kind: resource.Kind}) {
			return resource, true
		}
	}
	return gates.Resource{}, false
}

// Workload is the topmost owner of some pods, with the template that they have.
type Workload struct {
	jobrun.Rollout
	namespace string
	// owner is empty if no record is kept.
	owner Owner
	// terminating means that a record must not be given to the owner: the record may just have been orphaned.
	terminating bool
	// annotated is the object on which a person can accept a Job, and accepted is that annotation's value.
	annotated gates.Ref
	accepted  string
	image     string // with image=same, that of the template
}

// WorkloadOf describes a workload with the template that its pods have from source.
func WorkloadOf(r requires.Requirement, at gates.Ref, workload, source *jobrun.Object) Workload {
	w := Workload{
		Rollout: jobrun.RolloutOf(workload, source), namespace: at.Namespace, annotated: at, accepted: workload.Annotations[names.AcceptJob],
		owner:       Owner{at.Resource.GroupVersion().String(), at.Resource.Kind, at.Name, workload.UID},
		terminating: workload.DeletionTimestamp != nil,
	}
	// Templates are compared because other webhooks rewrite the images of a pod.
	var template corev1.PodTemplateSpec
	if r.SameImage && runtime.DefaultUnstructuredConverter.FromUnstructured(source.Template(), &template) == nil {
		w.image = containers.Images(template.Annotations, template.Spec.Containers)[r.Container]
	}
	return w
}

// ofPod is the workload of a pod whose template cannot be read.
func (o Origin) ofPod(r requires.Requirement) Workload {
	created := time.Unix(o.created, 0)
	w := Workload{Rollout: jobrun.Rollout{Created: created, Born: created}, namespace: o.Namespace, owner: o.Owner}
	if r.SameImage {
		w.image = o.image
	}
	if !o.Owner.isPod() {
		w.Digest = shortDigest(o.revision, o.image)
		w.DeployedDigest, w.Tool, w.Blind = w.Digest, jobrun.Helm, true
	}
	return w
}

// errOpaque stands for a custom resource that the injector may not read.
var errOpaque = errors.New("the owner cannot be read")

// readOwner returns no object if the owner is gone.
func readOwner(ctx context.Context, reader gates.Reader, namespace string, o Owner) (gates.Ref, *jobrun.Object, error) {
	resource, builtIn := o.builtIn()
	if !builtIn {
		found, err := reader.Resolve(ctx, strings.ToLower(o.groupKind().String()))
		if errors.Is(err, gates.ErrUnknownResource) || err == nil && !found[0].Namespaced {
			return gates.Ref{}, nil, errOpaque
		}
		if err != nil {
			return gates.Ref{}, nil, err
		}
		resource = found[0]
	}
	at := resource.Ref(namespace, o.Name)
	var object jobrun.Object
	found, err := gates.Get(ctx, reader, at, &object)
	switch {
	case !builtIn && apierrors.IsForbidden(err):
		return at, nil, errOpaque
	case !found || object.UID != o.UID:
		return at, nil, err
	}
	return at, &object, nil
}

// findWorkload follows a pod's controller up to its workload. The result is not Ready if one of them is gone.
func findWorkload(ctx context.Context, reader gates.Reader, r requires.Requirement, o Origin) (Workload, gates.Result, error) {
	missing := func(at gates.Ref, err error) (Workload, gates.Result, error) {
		return Workload{}, gates.Waits(reasons.OwnerNotFound, "%s, which this pod comes from, does not exist", at).WithHint("Delete the pod. If its workload still exists, the workload creates a new pod."), err
	}
	if o.Owner.isPod() {
		return o.ofPod(r), gates.Holds(), nil
	}
	at, controller, err := readOwner(ctx, reader, o.Namespace, o.Owner)
	if errors.Is(err, errOpaque) {
		return o.ofPod(r), gates.Holds(), nil
	}
	if controller == nil {
		return missing(at, err)
	}

	if revision := o.revisionOf(at); revision.Name != "" {
		var source jobrun.Object
		if found, err := gates.Get(ctx, reader, revision, &source); !found {
			return missing(revision, err)
		}
		return WorkloadOf(r, at, controller, &source), gates.Holds(), nil
	}
	w := WorkloadOf(r, at, controller, controller)
	above := controllerOf(&controller.ObjectMeta)
	if resource, _ := above.builtIn(); above == (Owner{}) || at.Resource != gates.ReplicaSets && resource != gates.CronJobs {
		if r.SameImage {
			w.image = cmp.Or(w.image, o.image)
		}
		return w, gates.Holds(), nil
	}

	at, top, err := readOwner(ctx, reader, o.Namespace, above)
	if errors.Is(err, errOpaque) {
		// Nothing tells an upgrade from an edit by hand, so each new ReplicaSet is taken for an upgrade.
		w.owner, w.Tool, w.Born, w.Deployed, w.Edited, w.DeployedDigest = above, jobrun.Helm, w.Created, time.Time{}, false, w.Digest
		return w, gates.Holds(), nil
	}
	if top == nil {
		return missing(at, err)
	}
	return WorkloadOf(r, at, top, controller), gates.Holds(), nil
}

// revisionOf names the ControllerRevision of a StatefulSet's or DaemonSet's pod, and nothing for any other.
func (o Origin) revisionOf(controller gates.Ref) gates.Ref {
	switch {
	case o.revision != "" && controller.Resource == gates.StatefulSets:
		return gates.ControllerRevisions.Ref(o.Namespace, o.revision)
	case o.revision != "" && controller.Resource == gates.DaemonSets:
		return gates.ControllerRevisions.Ref(o.Namespace, controller.Name+"-"+o.revision)
	}
	return gates.Ref{}
}

// installedAt is when a workload's installation began. An upgrade may have added the workload, or renamed it,
// so the rest of its Helm release tells; but not what an uninstall would have left.
func (w Workload) installedAt(ctx context.Context, reader gates.Reader) (time.Time, error) {
	began := w.Created
	for _, resource := range []gates.Resource{gates.Deployments, gates.StatefulSets, gates.DaemonSets, gates.Services} {
		managed := resource.Ref(w.namespace, "").Matching("app.kubernetes.io/managed-by=Helm")
		managed.MetadataOnly, managed.History = true, true
		if err := gates.ListIf(ctx, reader, managed, gates.MayMention(w.Release), func(o *metav1.PartialObjectMetadata) {
			lasting := o.DeletionTimestamp != nil || o.Annotations["helm.sh/resource-policy"] != ""
			if o.Annotations[helmRelease] == w.Release && !lasting && o.CreationTimestamp.Time.Before(began) {
				began = o.CreationTimestamp.Time
			}
		}); err != nil {
			return began, err
		}
	}
	return began, nil
}

// hadPredecessor reports whether Events tell of an earlier workload with the same kind and name.
func (w Workload) hadPredecessor(ctx context.Context, reader gates.Reader) (had bool, err error) {
	events := gates.Objects{Resource: gates.Events.GroupVersionResource, Namespace: w.namespace, AboutName: w.owner.Name}
	err = gates.List(ctx, reader, events, func(e *corev1.Event) {
		had = had || e.InvolvedObject.Kind == w.owner.Kind && e.InvolvedObject.UID != w.owner.UID
	})
	return had, err
}

// HasImage reports whether the template has the container that image=same is about.
func (w Workload) HasImage() bool { return w.image != "" }
