package servingcert

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"strings"
	"time"
)

// credential is a serving certificate with the CA that caBundle must hold for it.
type credential struct {
	certificate *tls.Certificate
	ca          *x509.Certificate
}

// newCredential verifies the certificate as an API server would.
func newCredential(certificate *tls.Certificate, roots bundle, dnsName string) (*credential, error) {
	intermediates := x509.NewCertPool()
	for _, der := range certificate.Certificate[1:] {
		parsed, err := x509.ParseCertificate(der)
		if err != nil {
			return nil, err
		}
		intermediates.AddCert(parsed)
	}
	chains, err := certificate.Leaf.Verify(x509.VerifyOptions{DNSName: dnsName, Roots: roots.pool(), Intermediates: intermediates})
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && strings.Contains(invalid.Detail, "current time") {
		// The library's message quotes the clock, and would be logged anew every second.
		return nil, errors.New("the certificate or its CA has expired or is not valid yet")
	} else if err != nil {
		return nil, err
	}
	return &credential{certificate: certificate, ca: chains[0][len(chains[0])-1]}, nil
}

func (c *credential) expired(now time.Time) bool {
	return now.After(c.certificate.Leaf.NotAfter) || now.After(c.ca.NotAfter)
}
