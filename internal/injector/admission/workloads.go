package admission

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"ready.io/readygate/internal/deadlock"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/pkg/requires"
)

// workload is what Deployments, StatefulSets, DaemonSets, Jobs and CronJobs have in common.
type workload struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Template    corev1.PodTemplateSpec `json:"template"`
		JobTemplate *workload              `json:"jobTemplate"`
	} `json:"spec"`
}

// podOwner is the part that holds the pod template, and that template's path.
func (w *workload) podOwner() (*workload, string) {
	if w.Spec.JobTemplate != nil {
		return w.Spec.JobTemplate, "spec.jobTemplate.spec.template"
	}
	return w, "spec.template"
}

func reviewWorkload(ctx context.Context, request admission.Request, o Options) admission.Response {
	if request.Operation != admissionv1.Create && request.Operation != admissionv1.Update {
		return allow()
	}
	var w workload
	if err := utiljson.Unmarshal(request.Object.Raw, &w); err != nil {
		return allow("readygate could not check this object: " + err.Error())
	}
	owner, path := w.podOwner()
	template := &owner.Spec.Template
	annotations := ours(template.Annotations)

	var warnings []string
	if stray := strayKeys(annotations, w.Metadata.Annotations, owner.Metadata.Annotations); len(stray) > 0 {
		problem := fmt.Sprintf("%s has no effect on the %s itself; move it to %s.metadata.annotations", strings.Join(stray, ", "), request.Kind.Kind, path)
		if slices.Contains(stray, names.Requires) && isNewlyMisplaced(request, &w) && !slices.Contains(o.ExcludedNamespaces, request.Namespace) {
			return deny(problem)
		}
		warnings = append(warnings, problem)
	}
	if len(annotations) == 0 {
		return allow(warnings...)
	}
	if slices.Contains(o.ExcludedNamespaces, request.Namespace) {
		return allow(append(warnings, fmt.Sprintf("namespace %s is excluded from readygate, so these pods will start without waiting", request.Namespace))...)
	}

	plan, err := o.decide(ctx, request.Namespace, template)
	if err != nil {
		problem := fmt.Sprintf("%s.metadata.annotations: %v", path, err)
		// Refusing would also stop scaling down, and removing a finalizer.
		if wasAlreadyRefused(ctx, request, annotations, o) {
			return allow(append(warnings, "new pods will be refused: "+problem)...)
		}
		return deny(problem)
	}
	warnings = append(warnings, plan.Warnings...)
	return allow(append(warnings, waitsForItself(ctx, o.Cluster, workloadNode(request, &w, plan.Spec))...)...)
}

func ours(annotations map[string]string) map[string]string {
	result := maps.Clone(annotations)
	maps.DeleteFunc(result, func(key, _ string) bool { return !strings.HasPrefix(strings.ToLower(key), names.Prefix) })
	return result
}

// strayKeys lists our keys that are set around the template but not in it.
// Many charts copy annotations to both places, which is harmless.
func strayKeys(template map[string]string, around ...map[string]string) (stray []string) {
	for _, annotations := range around {
		for key := range ours(annotations) {
			isForAnyObject := key == names.ReadyWhen || key == names.FailedWhen || key == names.AcceptJob || key == names.ApplyAfter
			if _, set := template[key]; !set && !isForAnyObject {
				stray = append(stray, key)
			}
		}
	}
	slices.Sort(stray)
	return slices.Compact(stray)
}

// isNewlyMisplaced reports whether this request is what puts requirements around the template, and its sender can mend that.
// A controller that copies annotations, as from a CronJob to its Jobs, cannot.
func isNewlyMisplaced(request admission.Request, w *workload) bool {
	var old workload
	if request.Operation == admissionv1.Update && utiljson.Unmarshal(request.OldObject.Raw, &old) != nil {
		return false
	}
	return metav1.GetControllerOfNoCopy(&w.Metadata) == nil && old.outerRequires() == "" && w.outerRequires() != ""
}

func (w *workload) outerRequires() string {
	owner, _ := w.podOwner()
	return cmp.Or(w.Metadata.Annotations[names.Requires], owner.Metadata.Annotations[names.Requires])
}

func wasAlreadyRefused(ctx context.Context, request admission.Request, annotations map[string]string, o Options) bool {
	var old workload
	if request.Operation != admissionv1.Update || utiljson.Unmarshal(request.OldObject.Raw, &old) != nil {
		return false
	}
	owner, _ := old.podOwner()
	if !maps.Equal(ours(owner.Spec.Template.Annotations), annotations) {
		return false
	}
	_, err := o.decide(ctx, request.Namespace, &owner.Spec.Template)
	return err != nil
}

func workloadNode(request admission.Request, w *workload, spec requires.Spec) deadlock.Node {
	owner, _ := w.podOwner()
	template := &owner.Spec.Template
	node := deadlock.FromTemplate(request.Kind.Kind, request.Namespace, w.Metadata.Name, template.Labels, spec, &template.Spec)
	if request.Kind.Kind == "Job" || request.Kind.Kind == "CronJob" {
		node.JobLabels = owner.Metadata.Labels
	}
	return node
}
