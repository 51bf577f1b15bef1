package gates

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

var (
	certificateRequests = namespaced("cert-manager.io", "certificaterequests", "CertificateRequest")
	acmeOrders          = namespaced("acme.cert-manager.io", "orders", "Order")
	acmeChallenges      = namespaced("acme.cert-manager.io", "challenges", "Challenge")
)

// issuanceStep is a CertificateRequest, or an ACME Order or Challenge. Each is controlled by the one before.
type issuanceStep struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Conditions conditions `json:"conditions"`
		State      string     `json:"state"`
		Reason     string     `json:"reason"`
	} `json:"status"`
}

// causeOfNoCertificate follows the issuance under way to the step at which it has stopped.
func (c *check) causeOfNoCertificate(ctx context.Context, certificate *certmanagerv1.Certificate) cause {
	if !c.maySeekCause(certificate.Namespace) {
		return cause{}
	}
	next := strconv.Itoa(ptr.Deref(certificate.Status.Revision, 0) + 1)
	request := c.newestStep(ctx, certificateRequests, certificate, func(s *issuanceStep) bool {
		return s.Annotations[certmanagerv1.CertificateRequestRevisionAnnotationKey] == next
	})
	if request == nil {
		return cause{}
	}
	found := causeInRequest(request, cmp.Or(certificate.Spec.IssuerRef.Kind, certmanagerv1.IssuerKind)+" "+certificate.Spec.IssuerRef.Name)
	if !strings.Contains(found.detail, "order") {
		return found // only an ACME issuer speaks of one
	}
	owner := request
	for _, resource := range []Resource{acmeOrders, acmeChallenges} {
		step := c.newestStep(ctx, resource, owner, func(s *issuanceStep) bool { return s.Status.State != "valid" })
		if step == nil {
			break
		}
		if step.Status.Reason != "" {
			r := resource.ref(step.Namespace, step.Name)
			found = cause{about: r, detail: step.Status.Reason, hint: "See why: " + r.kubectl("describe"),
				text: fmt.Sprintf("ACME %s %s is %s", resource.Kind, step.Name, quote(cmp.Or(step.Status.State, "pending")))}
		}
		owner = step
	}
	return found
}

func (c *check) newestStep(ctx context.Context, resource Resource, owner metav1.Object, wanted func(*issuanceStep) bool) (newest *issuanceStep) {
	_ = listIf(ctx, c, resource.ref(owner.GetNamespace(), "").objects(), mayMention(string(owner.GetUID())), func(s *issuanceStep) {
		if metav1.IsControlledBy(s, owner) && wanted(s) && (newest == nil || newest.CreationTimestamp.Before(&s.CreationTimestamp)) {
			newest = s
		}
	})
	return newest
}

func causeInRequest(request *issuanceStep, issuer string) cause {
	r := certificateRequests.ref(request.Namespace, request.Name)
	stopped := func(how, detail string) cause {
		return cause{about: r, text: fmt.Sprintf("CertificateRequest %s to %s %s", r.name, quote(issuer), how), detail: detail,
			hint: "Check the issuerRef's name, kind and group, and that the issuer is Ready: " + r.kubectl("describe")}
	}
	seen := request.Status.Conditions
	switch issued := seen.find("Ready"); {
	case issued.isTrue():
		return cause{}
	case seen.find("Denied").isTrue():
		found := stopped("was denied", seen.find("Denied").Message)
		found.hint = "Change the Certificate, or the approver's policy: " + r.kubectl("describe")
		return found
	case seen.find("InvalidRequest").isTrue():
		return stopped("is invalid", seen.find("InvalidRequest").Message)
	case issued.Reason == certmanagerv1.CertificateRequestReasonFailed:
		return stopped("has failed", issued.Message)
	case issued.Status != "":
		return stopped("is pending", issued.Message)
	case !seen.find("Approved").isTrue():
		return stopped("has not been approved", "")
	}
	return stopped("has no answer", "")
}
