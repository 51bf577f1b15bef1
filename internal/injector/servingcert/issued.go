package servingcert

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

const caKey = "ca.crt"

// issued offers the certificate that cert-manager keeps in the Secret.
type issued struct {
	Options
	secret  *corev1.Secret // from which current was read
	current *credential
}

func (s *issued) offer(secret *corev1.Secret) (*credential, error) {
	if secret == nil {
		return nil, fmt.Errorf("waiting for cert-manager to write Secret %s/%s; see the Certificate's status", s.Namespace, s.Secret)
	}
	if secret != s.secret {
		read, err := readIssued(secret, s.DNSName)
		if err != nil {
			return nil, fmt.Errorf("cannot serve from Secret %s/%s: %w", s.Namespace, s.Secret, err)
		}
		s.secret, s.current = secret, read
	}
	return s.current, nil
}

func readIssued(secret *corev1.Secret, dnsName string) (*credential, error) {
	certificate, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, err
	}
	roots := parseBundle(secret.Data[caKey])
	if len(roots) == 0 {
		// Some issuers leave ca.crt out. The top of the chain serves in its place.
		top, err := x509.ParseCertificate(certificate.Certificate[len(certificate.Certificate)-1])
		if err != nil {
			return nil, err
		}
		roots = bundle{top}
	}
	return newCredential(&certificate, roots, dnsName)
}
