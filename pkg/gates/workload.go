package gates

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/pkg/requires"
)

const helmRelease = "meta.helm.sh/release-name"

// App is what once=true and image=same need to know of a pod that has no template to look at.
type App struct {
	UID     types.UID
	Created time.Time
	// Images has each container's, by its name, and under "" the default container's.
	Images map[string]string
}

// origin is where a waiting pod comes from: its controller or, with none that we know, the pod itself.
type origin struct {
	resource Resource
	objectName
	uid      types.UID
	revision string // the ControllerRevision of a StatefulSet's or DaemonSet's pod
	// Of a pod that is its own origin.
	image   string
	created int64
}

// workload is the topmost owner of a pod, with the image of the template that the pod was made from.
type workload struct {
	owner   metav1.OwnerReference
	created time.Time
	image   string
	release string // of Helm, if that made it
}

func originOf(r requires.Requirement, w Waiter) origin {
	for _, resource := range []Resource{replicaSets, statefulSets, daemonSets, jobs} {
		owner := w.controller(resource.Group, resource.Kind)
		if owner.Name == "" {
			continue
		}
		o := origin{resource: resource, objectName: objectName{owner.Kind, w.Namespace, owner.Name}, uid: owner.UID}
		if hash := w.Labels[appsv1.ControllerRevisionHashLabelKey]; hash != "" && resource == statefulSets {
			o.revision = hash
		} else if hash != "" && resource == daemonSets {
			o.revision = owner.Name + "-" + hash
		}
		return o
	}
	return origin{resource: pods, objectName: objectName{pods.Kind, w.Namespace, w.Pod}, uid: w.App.UID, image: w.App.Images[r.Container], created: w.App.Created.Unix()}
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
func (c *check) findWorkload(ctx context.Context) (workload, Result, error) {
	o := c.origin
	w := workload{metav1.OwnerReference{APIVersion: o.resource.GroupVersion().String(), Kind: o.kind, Name: o.name, UID: o.uid}, time.Unix(o.created, 0), o.image, ""}
	if o.resource == pods {
		return w, c.hasImage(w), nil
	}
	read := func(resource Resource, name string, uid types.UID) (*templated, Result, error) {
		var t templated
		r := resource.ref(o.namespace, name)
		if found, err := c.get(ctx, r, &t); !found || uid != "" && t.UID != uid {
			return nil, waiting("OwnerNotFound", "%s, which this pod comes from, does not exist", r).withHint("Delete the pod."), err
		}
		return &t, ready(), nil
	}
	controller, blocker, err := read(o.resource, o.name, o.uid)
	if controller == nil {
		return w, blocker, err
	}
	source := controller
	if c.r.SameImage && o.revision != "" {
		if source, blocker, err = read(controllerRevisions, o.revision, ""); source == nil {
			return w, blocker, err
		}
		source = cmp.Or(source.Data, source)
	}
	w.created, w.release = controller.CreationTimestamp.Time, controller.Annotations[helmRelease]
	w.image = ImagesOf(&source.Spec.Template)[c.r.Container]

	owner := metav1.GetControllerOfNoCopy(controller)
	for _, resource := range []Resource{deployments, cronJobs} {
		if owner != nil && owner.Kind == resource.Kind && strings.HasPrefix(owner.APIVersion, resource.Group+"/") {
			top, blocker, err := read(resource, owner.Name, owner.UID)
			if top == nil {
				return w, blocker, err
			}
			w.owner, w.created, w.release = *owner, top.CreationTimestamp.Time, top.Annotations[helmRelease]
		}
	}
	return w, c.hasImage(w), nil
}

// installedAt is when a workload's installation began. An upgrade may have added the workload, or renamed it,
// so the rest of its Helm release tells; but not what an uninstall would have left.
func (c *check) installedAt(ctx context.Context, w workload) (time.Time, error) {
	began := w.created
	if w.release == "" {
		return began, nil
	}
	for _, resource := range []Resource{deployments, statefulSets, daemonSets, services} {
		if err := list(ctx, c, resource.ref(c.origin.namespace, "").matching("app.kubernetes.io/managed-by=Helm"), func(o *metav1.PartialObjectMetadata) {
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

func (c *check) hasImage(w workload) Result {
	if c.r.SameImage && w.image == "" {
		return waiting("ContainerNotFound", "this pod's template has no container %s", c.r.Container).withHint("Correct container=.")
	}
	return ready()
}

// ImagesOf returns the Images of an App. The default container is kubectl's choice.
func ImagesOf(pod *corev1.PodTemplateSpec) map[string]string {
	images := map[string]string{}
	for _, container := range slices.Backward(pod.Spec.Containers) {
		images[container.Name], images[""] = container.Image, container.Image
	}
	images[""] = cmp.Or(images[pod.Annotations["kubectl.kubernetes.io/default-container"]], images[""])
	return images
}
