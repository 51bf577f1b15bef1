package gates

import (
	"context"
	"errors"
	"slices"
	"time"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	certmanagermeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
)

func (c *check) certificate(ctx context.Context) (Result, error) {
	switch _, err := c.resolve(ctx, certificates.Resource+"."+certificates.Version+"."+certificates.Group); {
	case errors.Is(err, ErrUnknownResource):
		return waiting(reasonUnknownResource, "the cluster does not serve %s", certificates.GroupResource()).withHint("Install cert-manager."), nil
	case err != nil:
		return Result{}, err
	}
	var certificate certmanagerv1.Certificate
	return c.whenPresent(ctx, c.target, &certificate, func() (Result, error) {
		result := c.judgeCertificate(&certificate, time.Now())
		if result.State == Ready || result.Reason == reasonStaleStatus {
			return result, nil
		}
		return c.addCause(ctx, result, c.causeOfNoCertificate(ctx, &certificate)), nil
	})
}

func (c *check) judgeCertificate(certificate *certmanagerv1.Certificate, now time.Time) Result {
	status, see := certificate.Status, c.target.kubectl("describe")
	var seen certmanagerv1.CertificateCondition
	if i := slices.IndexFunc(status.Conditions, func(c certmanagerv1.CertificateCondition) bool {
		return c.Type == certmanagerv1.CertificateConditionReady
	}); i >= 0 {
		seen = status.Conditions[i]
	}
	switch {
	case seen.ObservedGeneration != 0 && seen.ObservedGeneration < certificate.Generation:
		return staleStatus(c.target, seen.ObservedGeneration, certificate.Generation)
	case status.NotAfter != nil && !now.Before(status.NotAfter.Time):
		return waiting("CertificateExpired", "%s expired at %s", c.target, timestamp(status.NotAfter.Time)).
			withHint("See why cert-manager has not renewed it: %s", see)
	case seen.Status != certmanagermeta.ConditionTrue:
		return waiting("CertificateNotReady", "%s is not Ready%s", c.target, c.why(seen.Reason, seen.Message)).
			withHint("Check its issuer and its CertificateRequest: %s", see)
	case status.NotAfter == nil:
		return waiting("CertificateNotReady", "%s does not say when it expires", c.target).withHint("See its status: %s", see)
	case status.NotBefore != nil && now.Before(status.NotBefore.Time):
		return polled(waiting("CertificateNotYetValid", "%s is not valid before %s", c.target, timestamp(status.NotBefore.Time)).
			withHint("Check the issuer's clock."))
	}
	return ready(certificate.UID)
}
