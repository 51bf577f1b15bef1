package object

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"ready.io/readygate/pkg/gates"
)

var (
	certificateRequests = gates.Namespaced("cert-manager.io", "certificaterequests", "CertificateRequest")
	acmeOrders          = gates.Namespaced("acme.cert-manager.io", "orders", "Order")
	acmeChallenges      = gates.Namespaced("acme.cert-manager.io", "challenges", "Challenge")
)

// issuanceStep is a CertificateRequest, or an ACME Order or Challenge. Each is controlled by the one before.
type issuanceStep struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Conditions gates.Conditions `json:"conditions"`
		State      string           `json:"state"`
		Reason     string           `json:"reason"`
	} `json:"status"`
}

// causeOfNoCertificate follows the issuance under way to the step at which it has stopped.
func causeOfNoCertificate(ctx context.Context, reader gates.Reader, certificate *certmanagerv1.Certificate) gates.Cause {
	next := strconv.Itoa(ptr.Deref(certificate.Status.Revision, 0) + 1)
	request := newestStep(ctx, reader, certificateRequests, certificate, func(s *issuanceStep) bool {
		return s.Annotations[certmanagerv1.CertificateRequestRevisionAnnotationKey] == next
	})
	if request == nil {
		return gates.Cause{}
	}
	found := causeInRequest(request, cmp.Or(certificate.Spec.IssuerRef.Kind, certmanagerv1.IssuerKind)+" "+certificate.Spec.IssuerRef.Name)
	if !strings.Contains(found.Detail, "order") {
		return found // only an ACME issuer speaks of one
	}
	owner := request
	for _, resource := range []gates.Resource{acmeOrders, acmeChallenges} {
		step := newestStep(ctx, reader, resource, owner, func(s *issuanceStep) bool { return s.Status.State != "valid" })
		if step == nil {
			break
		}
		if step.Status.Reason != "" {
			r := resource.Ref(step.Namespace, step.Name)
			found = gates.Cause{Object: r, Detail: step.Status.Reason, Hint: "See why: " + r.Describe(),
				Message: fmt.Sprintf("ACME %s %s is %s", resource.Kind, step.Name, gates.Quote(cmp.Or(step.Status.State, "pending")))}
		}
		owner = step
	}
	return found
}

func newestStep(ctx context.Context, reader gates.Reader, resource gates.Resource, owner metav1.Object, wanted func(*issuanceStep) bool) (newest *issuanceStep) {
	_ = gates.ListIf(ctx, reader, resource.Ref(owner.GetNamespace(), "").Objects(), gates.MayMention(string(owner.GetUID())), func(s *issuanceStep) {
		if metav1.IsControlledBy(s, owner) && wanted(s) && (newest == nil || newest.CreationTimestamp.Before(&s.CreationTimestamp)) {
			newest = s
		}
	})
	return newest
}

func causeInRequest(request *issuanceStep, issuer string) gates.Cause {
	r := certificateRequests.Ref(request.Namespace, request.Name)
	stopped := func(how, detail string) gates.Cause {
		return gates.Cause{Object: r, Message: fmt.Sprintf("CertificateRequest %s to %s %s", r.Name, gates.Quote(issuer), how), Detail: detail,
			Hint: "Check the issuerRef's name, kind and group, and that the issuer is Ready: " + r.Describe()}
	}
	seen := request.Status.Conditions
	switch issued := seen.Find("Ready"); {
	case issued.IsTrue():
		return gates.Cause{}
	case seen.Find("Denied").IsTrue():
		found := stopped("was denied", seen.Find("Denied").Message)
		found.Hint = "Change the Certificate, or the approver's policy: " + r.Describe()
		return found
	case seen.Find("InvalidRequest").IsTrue():
		return stopped("is invalid", seen.Find("InvalidRequest").Message)
	case issued.Reason == certmanagerv1.CertificateRequestReasonFailed:
		return stopped("has failed", issued.Message)
	case issued.Status != "":
		return stopped("is pending", issued.Message)
	case !seen.Find("Approved").IsTrue():
		return stopped("has not been approved", "")
	}
	return stopped("has no answer", "")
}
