package apply

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/internal/apply/order"
	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/refusal"
	"ready.io/readygate/pkg/gates"
)

// sender may be used by many goroutines.
type sender struct {
	cluster   *cluster.Cluster
	force     bool
	resources sync.Map // a gates.Resource for each kind that discovery has listed
}

// answer is the outcome of one attempt. Its result is Waiting if another is worth making.
type answer struct {
	step     *order.Step
	result   gates.Result
	warnings []string
	// cutShort says that the run ended first.
	cutShort bool
}

func (s *sender) resourceOf(ctx context.Context, kind schema.GroupVersionKind) (gates.Resource, error) {
	if known, found := s.resources.Load(kind); found {
		return known.(gates.Resource), nil
	}
	resource, err := gates.ResolveKind(ctx, s.cluster, kind)
	if err == nil {
		s.resources.Store(kind, resource)
	}
	return resource, err
}

func (s *sender) send(ctx context.Context, step *order.Step) answer {
	var applied cluster.Applied
	resource, err := s.resourceOf(ctx, step.WithVersion(step.Version))
	target := resource.Ref(step.Namespace, step.Name)
	if err == nil {
		applied, err = s.cluster.Apply(ctx, target, withoutPlaceholders(step), s.force)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return answer{step: step, cutShort: true, result: gates.Waits(reasons.RequestFailed, "the run ended before the answer came, so it may have been applied")}
	case err != nil:
		return answer{step: step, result: judge(err)}
	case applied.DeletionTimestamp != nil:
		return answer{step: step, result: gates.Waits(reasons.Terminating, "is being deleted, and will be applied once it is gone").
			WithHint("If this lasts, see its finalizers: %s", target.Describe())}
	}
	return answer{step: step, result: gates.Holds(), warnings: applied.Warnings}
}

var (
	// Built-in admission forbids a request for want of something that is on its way, or that its cache has yet to see.
	notYetAdmitted = regexp.MustCompile(`error looking up service account|status unknown for quota|no PriorityClass with name|RuntimeClass "[^"]*" not found|not yet ready to handle request`)
	// A fault in the object and a fault of the server can both come as a bare 500.
	invalidObject = regexp.MustCompile(`failed to create typed patch object|request is too large|larger than max`)
)

// judge tells an error that will pass, which is Waiting, from one that will not.
func judge(err error) gates.Result {
	message := gates.WithoutLocalAddress(err.Error())
	waits := func(reason, hint string) gates.Result { return gates.Waits(reason, "%s", message).WithHint("%s", hint) }
	fails := func(reason, hint string) gates.Result {
		result := waits(reason, hint)
		result.State = gates.Failed
		return result
	}
	status, answered := errors.AsType[*apierrors.StatusError](err)
	switch refused := refusal.Of(err); {
	case errors.Is(err, gates.ErrKindNotServed):
		return kindNotServed
	case !answered:
		return waits(reasons.RequestFailed, "It is sent again.")
	case refused.CallFailed:
		return waits(reasons.WebhookCallFailed, "It is sent again. See why with: kubectl ready wait webhook:"+refused.Hook)
	case refused.Hook != "", strings.Contains(message, "ValidatingAdmissionPolicy"):
		return fails(reasons.Denied, "Correct the object. If it only came too early, say what it needs in ready.io/apply-after.")
	case refusal.MissingNamespace(err) != "":
		return waits(reasons.NamespaceNotFound, "Unless a controller creates the namespace, add it to the manifest.")
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return waits(reasons.Terminating, "Once the namespace is gone, create it again.")
	case apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict):
		return fails(reasons.Conflict, "Remove these fields from the manifest, or take them over with --force-conflicts.")
	case apierrors.IsUnauthorized(err):
		return fails(reasons.Unauthorized, "Log in again, or check the kubeconfig's user.")
	case apierrors.IsForbidden(err) && notYetAdmitted.MatchString(message):
		return waits(reasons.Denied, "It is sent again. Unless a controller creates what is missing, add that to the manifest.")
	case apierrors.IsForbidden(err) && (strings.Contains(message, `" cannot `) || strings.Contains(message, "attempting to grant RBAC permissions")):
		return fails(reasons.Forbidden, "Ask an administrator for this right. Applying takes the verbs patch and create.")
	case apierrors.IsForbidden(err):
		return fails(reasons.Denied, "Correct the object, or the rule that refuses it.")
	case invalidObject.MatchString(message):
	case status.ErrStatus.Code >= http.StatusInternalServerError, apierrors.IsTooManyRequests(err), apierrors.IsNotFound(err),
		apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), strings.Contains(message, "custom resource definition is terminating"):
		return waits(reasons.RequestFailed, "It is sent again.")
	}
	return fails(reasons.Invalid, "Correct the object. If a field cannot be changed, delete the live object first.")
}
