// Package mutate turns a pod's ready.io annotations into the JSON patch that
// makes the pod wait. It does no I/O.
package mutate

import (
	"errors"
	"fmt"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"ready.io/readygate/internal/format/names"
)

// The chart's admission policy refuses the controller's writes to a pod with more.
const maxAnnotations = 1000

// Options are the installation's settings for the gate.
type Options struct {
	// Image is the gate's image.
	Image string
	// PullPolicy is the gate's image pull policy; empty leaves it to Kubernetes.
	PullPolicy corev1.PullPolicy
	// PullSecrets are added to pods that get the init container.
	PullSecrets []string
	// DefaultTimeout applies to pods without ready.io/timeout; zero is for ever.
	DefaultTimeout time.Duration
	// ProtocolsImage takes the place of Image in pods that check a database or broker. Without it they are refused.
	ProtocolsImage string
	// AllowAppAccess lets annotations use the app's variables and files, and run commands in its image.
	AllowAppAccess bool
	// AllowAppAccessCommand is what a refusal tells an administrator to run.
	AllowAppAccessCommand string
}

// Patch returns the operations that bring a pod being created into line with
// its annotations, and warnings for whoever creates it. An error means that
// the pod must be refused.
//
// The operations address single elements and keys, so all that belongs to
// others stays as it is, fields unknown to this build included. A pod that is
// already in line gets none.
func Patch(podJSON []byte, o Options) (ops []jsonpatch.Operation, warnings []string, err error) {
	var pod struct {
		Metadata struct {
			Namespace   string            `json:"namespace"`
			Annotations map[string]string `json:"annotations"`
			Labels      map[string]string `json:"labels"`
		} `json:"metadata"`
		Spec *corev1.PodSpec `json:"spec"`
	}
	if err := utiljson.Unmarshal(podJSON, &pod); err != nil {
		return nil, nil, fmt.Errorf("reading the pod: %w", err)
	}
	if pod.Spec == nil {
		return nil, nil, errors.New("reading the pod: it has no spec")
	}
	annotations := pod.Metadata.Annotations
	if _, mirror := annotations[corev1.MirrorPodAnnotationKey]; mirror {
		return nil, []string{"a static pod cannot be gated: the kubelet runs it from its own file"}, nil
	}
	plan, err := o.Decide(pod.Metadata.Namespace, &corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: pod.Metadata.Labels, Annotations: annotations},
		Spec:       *pod.Spec,
	})
	if err != nil {
		return nil, nil, err
	}
	if (plan.InitContainer || plan.SchedulingGate) && len(annotations) >= maxAnnotations {
		return nil, nil, fmt.Errorf("the pod has %d annotations; readygate can release only pods with fewer than %d", len(annotations), maxAnnotations)
	}

	p := &patch{podJSON: podJSON, spec: pod.Spec, annotations: annotations, sharedVolume: sharedVolume(pod.Spec)}
	// Only the controller writes a verdict, so one on a new pod came from another pod.
	_, p.copied = annotations[names.Verdict]
	p.removeAnnotation(names.Verdict)
	p.setLabel(pod.Metadata.Labels, plan.InitContainer || plan.SchedulingGate)
	p.setSchedulingGate(plan.SchedulingGate)
	if !plan.InitContainer {
		p.removeGate()
	} else if err := p.ensureContainers(plan, o); err != nil {
		return nil, nil, err
	}
	p.removeUnusedSources()
	return p.ops, plan.Warnings, nil
}
