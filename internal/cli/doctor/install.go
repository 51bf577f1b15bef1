package doctor

import (
	"context"
	"fmt"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/wait"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// Installation follows a pod's way: configuration, endpoints, certificate, admission, and the controller that judges it.
func (d Doctor) Installation(ctx context.Context) []Check {
	ctx, cancel := context.WithTimeout(ctx, examinationLimit)
	defer cancel()

	configuration, hook := d.checkConfiguration(ctx)
	checks := []Check{configuration}
	if hook == nil {
		if configuration.Status == Problem {
			return checks
		}
		// Without the right to look behind the scenes, a dry run still shows whether pods get their gate.
		return append(checks, d.checkInjection(ctx, nil))
	}
	checks = append(checks, d.checkWorkloadHook(ctx))
	service := hook.ClientConfig.Service
	if service != nil {
		endpoints := requires.Requirement{Kind: requires.Service, Namespace: service.Namespace, Name: service.Name}
		checks = append(checks, d.checkRequirement(ctx, "endpoints", endpoints, fmt.Sprintf("Service %s/%s has a ready endpoint", service.Namespace, service.Name)))
	}
	handshake := requires.Requirement{Kind: requires.Webhook, Name: names.PodsHook, Webhook: requires.WebhookOptions{Type: "mutating", HandshakeOnly: true}}
	checks = append(checks,
		d.checkRequirement(ctx, "certificate", handshake, "every endpoint serves a certificate that caBundle trusts"),
		d.checkInjection(ctx, hook.NamespaceSelector),
		d.CheckLeader(ctx, service))
	if service != nil {
		checks = append(checks, d.CheckRouteDelay(ctx, service))
	}
	return checks
}

// lookFailed keeps a missing permission apart from a fault of the installation.
func lookFailed(name string, err error) Check {
	if apierrors.IsForbidden(err) {
		return Check{Name: name, Status: Warning, Message: "not checked: " + err.Error()}
	}
	return Check{Name: name, Status: Problem, Message: err.Error()}
}

func (d Doctor) checkConfiguration(ctx context.Context) (Check, *admissionv1.MutatingWebhook) {
	const name = "pod webhook"
	list, err := d.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return lookFailed(name, err), nil
	}
	var found *admissionv1.MutatingWebhook
	result := Check{name, Problem, "no MutatingWebhookConfiguration has the hook " + names.PodsHook, "Install readygate. \"kubectl ready wait\" and \"lint\" work without it."}
	for _, configuration := range list.Items {
		for _, hook := range configuration.Webhooks {
			switch {
			case hook.Name != names.PodsHook:
			case found != nil:
				result = Check{name, Warning, "more than one MutatingWebhookConfiguration has the hook " + names.PodsHook, "Keep one installation of readygate."}
			case ptr.Deref(hook.FailurePolicy, admissionv1.Fail) == admissionv1.Ignore:
				found, result = &hook, Check{name, Warning, "its failurePolicy is Ignore", "While the injector is down, annotated pods start without waiting."}
			default:
				found, result = &hook, Check{Name: name, Status: OK, Message: "MutatingWebhookConfiguration " + configuration.Name}
			}
		}
	}
	return result, found
}

func (d Doctor) checkWorkloadHook(ctx context.Context) Check {
	const name, consequence = "workload webhook", "A typo in a workload's annotation shows only when its pods are refused."
	list, err := d.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return lookFailed(name, err)
	}
	for _, configuration := range list.Items {
		for _, hook := range configuration.Webhooks {
			switch {
			case hook.Name != names.WorkloadsHook:
			case len(hook.ClientConfig.CABundle) == 0:
				return Check{name, Warning, "ValidatingWebhookConfiguration " + configuration.Name + " has no caBundle", consequence}
			default:
				return Check{Name: name, Status: OK, Message: "ValidatingWebhookConfiguration " + configuration.Name}
			}
		}
	}
	return Check{name, Warning, "no ValidatingWebhookConfiguration has the hook " + names.WorkloadsHook, consequence}
}

func (d Doctor) checkRequirement(ctx context.Context, name string, r requires.Requirement, meaning string) Check {
	report, err := wait.Until(ctx, d.Config, []requires.Requirement{r}, wait.Options{Once: true})
	item := report.Items[0]
	switch {
	case item.State == verdict.Ready:
		return Check{Name: name, Status: OK, Message: meaning}
	case !wait.Explains(err):
		return Check{Name: name, Status: Problem, Message: err.Error()}
	case item.Reason == "Forbidden":
		return Check{Name: name, Status: Warning, Message: "not checked: " + item.Message}
	}
	return Check{name, Problem, item.Message, item.Hint}
}

// CheckLeader finds the controller by its Lease, which is named after the webhook's Service.
func (d Doctor) CheckLeader(ctx context.Context, service *admissionv1.ServiceReference) Check {
	const name = "controller"
	if service == nil {
		return Check{Name: name, Status: Warning, Message: "not checked: the webhook has a URL, so its Lease cannot be found"}
	}
	hint := fmt.Sprintf("No waiting pod is checked or released without a leader. See: kubectl logs -n %s -l app.kubernetes.io/name=readygate", service.Namespace)
	where := fmt.Sprintf("Lease %s/%s", service.Namespace, service.Name)

	var lease coordinationv1.Lease
	err := d.Cluster.Get(ctx, gates.Objects{Resource: coordinationv1.SchemeGroupVersion.WithResource("leases"), Namespace: service.Namespace, Name: service.Name}, &lease)
	if apierrors.IsNotFound(err) {
		return Check{name, Problem, "no replica has become leader: there is no " + where, hint}
	} else if err != nil {
		return lookFailed(name, err)
	}

	holder := ptr.Deref(lease.Spec.HolderIdentity, "")
	lasts := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	switch {
	case holder == "":
		return Check{name, Problem, "no replica holds " + where, hint}
	case lease.Spec.RenewTime == nil || lease.Spec.RenewTime.Add(lasts).Before(d.Cluster.ServerTime()): // a laptop's clock may be off by more than a lease lasts
		return Check{name, Problem, fmt.Sprintf("%s has stopped renewing %s", holder, where), hint}
	}
	return Check{Name: name, Status: OK, Message: holder + " is the leader"}
}
