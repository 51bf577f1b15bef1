package servingcert

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const caKey = "ca.crt"

// issued offers the certificate that cert-manager keeps in the Secret.
type issued struct {
	secret  *secretWatch
	dnsName string

	version string
	current *credential
}

func (*issued) run(context.Context) error { return nil }

func (s *issued) offer() (*credential, error) {
	secret, ok := s.secret.get()
	if !ok {
		return nil, fmt.Errorf("waiting for cert-manager to write Secret %s; see the Certificate's status", s.secret.name)
	}
	if secret.ResourceVersion == s.version {
		return s.current, nil
	}
	read, err := readIssued(secret, s.dnsName)
	if err != nil {
		return nil, fmt.Errorf("cannot serve from Secret %s: %w", s.secret.name, err)
	}
	s.version, s.current = secret.ResourceVersion, read
	return read, nil
}

func readIssued(secret *corev1.Secret, dnsName string) (*credential, error) {
	certificate, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, err
	}
	roots := parseBundle(secret.Data[caKey])
	if len(roots) == 0 {
		// Some issuers leave ca.crt out; the top of the chain does as well.
		top, err := x509.ParseCertificate(certificate.Certificate[len(certificate.Certificate)-1])
		if err != nil {
			return nil, err
		}
		roots = bundle{top}
	}
	read, err := newCredential(&certificate, roots, dnsName)
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && strings.Contains(invalid.Detail, "current time") {
		// The library's message quotes the clock, and would be logged anew every second.
		return nil, errors.New("the certificate or its CA has expired or is not valid yet")
	}
	return read, err
}
