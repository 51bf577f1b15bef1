package object

import (
	"context"
	"errors"
	"slices"
	"time"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	certmanagermeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/cause"
)

// Certificate serves certificate:.
func Certificate(ctx context.Context, reader gates.Reader, t gates.Target) (gates.Result, error) {
	switch _, err := gates.Resolve(ctx, reader, gates.Certificates.Resource+"."+gates.Certificates.Version+"."+gates.Certificates.Group); {
	case errors.Is(err, gates.ErrUnknownResource):
		return gates.Waits(gates.ReasonUnknownResource, "the cluster does not serve %s", gates.Certificates.GroupResource()).WithHint("Install cert-manager."), nil
	case err != nil:
		return gates.Result{}, err
	}
	var certificate certmanagerv1.Certificate
	return gates.WhenPresent(ctx, reader, t, &certificate, func() (gates.Result, error) {
		result := judgeCertificate(t.Object, &certificate, time.Now())
		if result.State == gates.Ready || result.Reason == gates.ReasonStaleStatus || t.Brief {
			return result, nil
		}
		return cause.For(reader, t).Add(ctx, result, cause.Finding{Cause: causeOfNoCertificate(ctx, reader, &certificate)}), nil
	})
}

func judgeCertificate(r gates.Ref, certificate *certmanagerv1.Certificate, now time.Time) gates.Result {
	status, see := certificate.Status, r.Describe()
	var seen certmanagerv1.CertificateCondition
	if i := slices.IndexFunc(status.Conditions, func(c certmanagerv1.CertificateCondition) bool {
		return c.Type == certmanagerv1.CertificateConditionReady
	}); i >= 0 {
		seen = status.Conditions[i]
	}
	switch {
	case seen.ObservedGeneration != 0 && seen.ObservedGeneration < certificate.Generation:
		return gates.StaleStatus(r, seen.ObservedGeneration, certificate.Generation)
	case status.NotAfter != nil && !now.Before(status.NotAfter.Time):
		return gates.Waits(reasons.CertificateExpired, "%s expired at %s", r, gates.Timestamp(status.NotAfter.Time)).
			WithHint("See why cert-manager has not renewed it: %s", see)
	case seen.Status != certmanagermeta.ConditionTrue:
		return gates.Waits(reasons.CertificateNotReady, "%s is not Ready", r).Quoting(r, seen.Reason, seen.Message).
			WithHint("Check its issuer and its CertificateRequest: %s", see)
	case status.NotAfter == nil:
		return gates.Waits(reasons.CertificateNotReady, "%s does not say when it expires", r).WithHint("See its status: %s", see)
	case status.NotBefore != nil && now.Before(status.NotBefore.Time):
		return gates.Waits(reasons.CertificateNotYetValid, "%s is not valid before %s", r, gates.Timestamp(status.NotBefore.Time)).
			WithHint("Check the issuer's clock.").Polled()
	}
	return gates.Holds(certificate.UID)
}
