package once

import (
	"cmp"
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/containers"
	"ready.io/readygate/internal/owner"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

const helmRelease = "meta.helm.sh/release-name"

// Origin is where a waiting pod comes from: its controller or, with none that we know, the pod itself.
type Origin struct {
	gates.Ref
	UID      types.UID
	revision string // the ControllerRevision of a StatefulSet's or DaemonSet's pod
	// Of a pod that is its own origin.
	Image   string
	Created int64
}

// ControlledBy returns the origin of a pod that a built-in controller has made.
func ControlledBy(namespace string, labels map[string]string, owners []metav1.OwnerReference) (Origin, bool) {
	o, ok := controllerAmong(namespace, owners, gates.ReplicaSets, gates.StatefulSets, gates.DaemonSets, gates.Jobs)
	if hash := labels[appsv1.ControllerRevisionHashLabelKey]; hash != "" && o.Resource == gates.StatefulSets {
		o.revision = hash
	} else if hash != "" && o.Resource == gates.DaemonSets {
		o.revision = o.Name + "-" + hash
	}
	return o, ok
}

func controllerAmong(namespace string, owners []metav1.OwnerReference, resources ...gates.Resource) (Origin, bool) {
	controller := owner.Controller(owners)
	for _, resource := range resources {
		if controller.Group == resource.Group && controller.Kind == resource.Kind {
			return Origin{Ref: resource.Ref(namespace, controller.Name), UID: controller.UID}, true
		}
	}
	return Origin{}, false
}

func (o Origin) reference() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: o.Resource.GroupVersion().String(), Kind: o.Resource.Kind, Name: o.Name, UID: o.UID}
}

// topOwner is the topmost owner of a pod.
type topOwner struct {
	owner   metav1.OwnerReference
	created time.Time
	image   string // with image=same, that of the template which the pod was made from
	release string // of Helm, if that made it
}

// templated is any of the objects between a pod and its workload.
type templated struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Template corev1.PodTemplateSpec `json:"template"`
	} `json:"spec"`
	Data *templated `json:"data"` // of a ControllerRevision
}

// findWorkload goes by templates, because other webhooks rewrite the images of a pod.
func findWorkload(ctx context.Context, reader gates.Reader, r requires.Requirement, o Origin) (topOwner, gates.Result, error) {
	w := topOwner{owner: o.reference(), created: time.Unix(o.Created, 0)}
	if o.Resource == gates.Pods {
		return w.withImage(r, o.Image)
	}
	read := func(o Origin) (*templated, gates.Result, error) {
		var t templated
		if found, err := gates.Get(ctx, reader, o.Ref, &t); !found || o.UID != "" && t.UID != o.UID {
			return nil, gates.Waits("OwnerNotFound", "%s, which this pod comes from, does not exist", o.Ref).WithHint("Delete the pod."), err
		}
		return &t, gates.Holds(), nil
	}
	controller, blocker, err := read(o)
	if controller == nil {
		return w, blocker, err
	}
	source, top := controller, controller
	if r.SameImage && o.revision != "" {
		source, blocker, err = read(Origin{Ref: gates.ControllerRevisions.Ref(o.Namespace, o.revision)})
		if source == nil {
			return w, blocker, err
		}
	}
	if above, ok := controllerAmong(o.Namespace, controller.OwnerReferences, gates.Deployments, gates.CronJobs); ok {
		top, blocker, err = read(above)
		if top == nil {
			return w, blocker, err
		}
		w.owner = above.reference()
	}
	w.created, w.release = top.CreationTimestamp.Time, top.Annotations[helmRelease]
	template := cmp.Or(source.Data, source).Spec.Template
	return w.withImage(r, containers.Images(template.Annotations, template.Spec.Containers)[r.Container])
}

func (w topOwner) withImage(r requires.Requirement, image string) (topOwner, gates.Result, error) {
	if !r.SameImage {
		return w, gates.Holds(), nil
	}
	if image == "" {
		return w, gates.Waits("ContainerNotFound", "this pod's template has no container %s", r.Container).WithHint("Correct container=."), nil
	}
	w.image = image
	return w, gates.Holds(), nil
}

// installedAt is when a workload's installation began. An upgrade may have added the workload, or renamed it,
// so the rest of its Helm release tells; but not what an uninstall would have left.
func installedAt(ctx context.Context, reader gates.Reader, namespace string, w topOwner) (time.Time, error) {
	began := w.created
	if w.release == "" {
		return began, nil
	}
	for _, resource := range []gates.Resource{gates.Deployments, gates.StatefulSets, gates.DaemonSets, gates.Services} {
		if err := gates.List(ctx, reader, resource.Ref(namespace, "").Matching("app.kubernetes.io/managed-by=Helm"), func(o *metav1.PartialObjectMetadata) {
			lasting := o.DeletionTimestamp != nil || o.Annotations["helm.sh/resource-policy"] != ""
			if o.Annotations[helmRelease] == w.release && !lasting && o.CreationTimestamp.Time.Before(began) {
				began = o.CreationTimestamp.Time
			}
		}); err != nil {
			return began, err
		}
	}
	return began, nil
}
