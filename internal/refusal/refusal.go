// Package refusal reads why the API server did not accept a write.
package refusal

import (
	"errors"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Refusal is a write that was turned down. It is zero for any other outcome, such as success, a conflict or no answer.
type Refusal struct {
	// Denied means that authorization, validation or admission said no.
	Denied bool
	// CallFailed means that the API server could not get an answer from a webhook.
	CallFailed bool
	// Hook names the webhook, if one was at fault, and Cause is what followed its name.
	Hook, Cause string
}

// The API server says only in words which webhook refused a request, and how.
var byWebhook = regexp.MustCompile(`(?s)(?:admission webhook "([^"]+)" denied the request|failed calling webhook "([^"]+)")(?:: (?:failed to call webhook: )?(.*))?`)

// Of reads the error of a write, which may be nil.
func Of(err error) Refusal {
	if err == nil {
		return Refusal{}
	}
	if refused, found := ByWebhook(err.Error()); found {
		return refused
	}
	return Refusal{Denied: apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)}
}

// ByWebhook reads any text that quotes such an error. It is false unless a webhook was at fault.
func ByWebhook(text string) (Refusal, bool) {
	found := byWebhook.FindStringSubmatch(text)
	if found == nil {
		return Refusal{}, false
	}
	denier, uncallable, cause := found[1], found[2], found[3]
	if denier != "" {
		return Refusal{Denied: true, Hook: denier, Cause: cause}, true
	}
	return Refusal{CallFailed: true, Hook: uncallable, Cause: cause}, true
}

// MissingNamespace returns the namespace for want of which a write failed, or "" if it did not.
func MissingNamespace(err error) string {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(err) || status.ErrStatus.Details == nil || status.ErrStatus.Details.Kind != "namespaces" {
		return ""
	}
	return status.ErrStatus.Details.Name
}
