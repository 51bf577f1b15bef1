package cli

import (
	"context"
	"fmt"
	"net/http"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"ready.io/readygate/internal/cli/wait"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/requires"
)

const (
	podHook      = "pods.ready.io"
	workloadHook = "workloads.ready.io"
)

// examine follows a pod's way: configuration, endpoints, certificate, admission, and the controller that judges it.
func (c connection) examine(ctx context.Context) []check {
	ctx, cancel := context.WithTimeout(ctx, examinationLimit)
	defer cancel()

	configuration, hook := c.checkConfiguration(ctx)
	checks := []check{configuration}
	if hook == nil {
		if configuration.Status == healthProblem {
			return checks
		}
		// Without the right to look behind the scenes, a dry run still shows whether pods get their gate.
		return append(checks, c.checkInjection(ctx, nil))
	}
	checks = append(checks, c.checkWorkloadHook(ctx))
	service := hook.ClientConfig.Service
	if service != nil {
		endpoints := requires.Requirement{Kind: requires.Service, Namespace: service.Namespace, Name: service.Name}
		checks = append(checks, c.checkRequirement(ctx, "endpoints", endpoints, fmt.Sprintf("Service %s/%s has a ready endpoint", service.Namespace, service.Name)))
	}
	handshake := requires.Requirement{Kind: requires.Webhook, Name: podHook, WebhookType: "mutating", HandshakeOnly: true}
	checks = append(checks,
		c.checkRequirement(ctx, "certificate", handshake, "every endpoint serves a certificate that caBundle trusts"),
		c.checkInjection(ctx, hook.NamespaceSelector),
		c.checkLeader(ctx, service))
	return checks
}

// lookFailed keeps a missing permission apart from a fault of the installation.
func lookFailed(name string, err error) check {
	if apierrors.IsForbidden(err) {
		return check{Name: name, Status: healthWarning, Message: "not checked: " + err.Error()}
	}
	return check{Name: name, Status: healthProblem, Message: err.Error()}
}

func (c connection) checkConfiguration(ctx context.Context) (check, *admissionv1.MutatingWebhook) {
	const name = "pod webhook"
	list, err := c.client.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return lookFailed(name, err), nil
	}
	var found *admissionv1.MutatingWebhook
	result := check{name, healthProblem, "no MutatingWebhookConfiguration has the hook " + podHook, "Install readygate. \"kubectl ready wait\" and \"lint\" work without it."}
	for _, configuration := range list.Items {
		for _, hook := range configuration.Webhooks {
			switch {
			case hook.Name != podHook:
			case found != nil:
				result = check{name, healthWarning, "more than one MutatingWebhookConfiguration has the hook " + podHook, "Keep one installation of readygate."}
			case ptr.Deref(hook.FailurePolicy, admissionv1.Fail) == admissionv1.Ignore:
				found, result = &hook, check{name, healthWarning, "its failurePolicy is Ignore", "While the injector is down, annotated pods start without waiting."}
			default:
				found, result = &hook, check{Name: name, Status: healthOK, Message: "MutatingWebhookConfiguration " + configuration.Name}
			}
		}
	}
	return result, found
}

func (c connection) checkWorkloadHook(ctx context.Context) check {
	const name, consequence = "workload webhook", "A typo in a workload's annotation shows only when its pods are refused."
	list, err := c.client.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return lookFailed(name, err)
	}
	for _, configuration := range list.Items {
		for _, hook := range configuration.Webhooks {
			switch {
			case hook.Name != workloadHook:
			case len(hook.ClientConfig.CABundle) == 0:
				return check{name, healthWarning, "ValidatingWebhookConfiguration " + configuration.Name + " has no caBundle", consequence}
			default:
				return check{Name: name, Status: healthOK, Message: "ValidatingWebhookConfiguration " + configuration.Name}
			}
		}
	}
	return check{name, healthWarning, "no ValidatingWebhookConfiguration has the hook " + workloadHook, consequence}
}

func (c connection) checkRequirement(ctx context.Context, name string, r requires.Requirement, meaning string) check {
	report, err := wait.Until(ctx, c.cfg, []requires.Requirement{r}, wait.Options{Once: true})
	item := report.Items[0]
	switch {
	case item.State == verdict.Ready:
		return check{Name: name, Status: healthOK, Message: meaning}
	case !wait.Explains(err):
		return check{Name: name, Status: healthProblem, Message: err.Error()}
	case item.Reason == "Forbidden":
		return check{Name: name, Status: healthWarning, Message: "not checked: " + item.Message}
	}
	return check{name, healthProblem, item.Message, item.Hint}
}

func (c connection) checkLeader(ctx context.Context, service *admissionv1.ServiceReference) check {
	const name = "controller"
	if service == nil {
		return check{Name: name, Status: healthWarning, Message: "not checked: the webhook has a URL, so its Lease cannot be found"}
	}
	hint := fmt.Sprintf("No pod gets a verdict without it. See: kubectl logs -n %s -l app.kubernetes.io/name=readygate", service.Namespace)
	where := fmt.Sprintf("Lease %s/%s", service.Namespace, service.Name)

	// A laptop's clock may be off by more than a lease lasts, so the time is the API server's.
	clock := &serverClock{now: time.Now()}
	cfg := rest.CopyConfig(c.cfg)
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper { clock.next = next; return clock })
	client, err := kubernetes.NewForConfig(cfg)
	if err != nil {
		return lookFailed(name, err)
	}
	lease, err := client.CoordinationV1().Leases(service.Namespace).Get(ctx, service.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return check{name, healthProblem, "no replica has become leader: there is no " + where, hint}
	} else if err != nil {
		return lookFailed(name, err)
	}

	holder := ptr.Deref(lease.Spec.HolderIdentity, "")
	lasts := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	switch {
	case holder == "":
		return check{name, healthProblem, "no replica holds " + where, hint}
	case lease.Spec.RenewTime == nil || lease.Spec.RenewTime.Add(lasts).Before(clock.now):
		return check{name, healthProblem, fmt.Sprintf("%s has stopped renewing %s", holder, where), hint}
	}
	return check{Name: name, Status: healthOK, Message: holder + " is the leader"}
}

// serverClock notes the Date of the last response.
type serverClock struct {
	next http.RoundTripper
	now  time.Time
}

func (s *serverClock) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		s.now = date
	}
	return response, nil
}
