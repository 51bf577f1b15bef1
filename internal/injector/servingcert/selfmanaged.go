package servingcert

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A new replica serves at once, to API servers whose clocks may be behind.
const maxBackdate = 5 * time.Minute

// selfManaged offers certificates that it signs with the CA in the Secret. cert-manager's DynamicAuthority creates and
// renews that CA, but cannot backdate what it signs, nor say which CA it used.
type selfManaged struct {
	Options
	secret  *corev1.Secret // the last version read
	ca      *tls.Certificate
	current *credential
	renewAt time.Time
}

func (s *selfManaged) offer(secret *corev1.Secret) (*credential, error) {
	if secret != nil && secret != s.secret {
		s.secret = secret
		// The authority replaces a Secret that does not hold a CA.
		if ca, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey]); err == nil && ca.Leaf.IsCA {
			s.ca = &ca
		}
	}
	if s.ca == nil {
		return nil, fmt.Errorf("waiting for a CA in Secret %s/%s", s.Namespace, s.Secret)
	}
	now := time.Now().Round(0) // certificates expire by the wall clock, which runs on while a machine is suspended
	if s.current == nil || !s.current.ca.Equal(s.ca.Leaf) || now.After(s.renewAt) {
		signed, err := s.sign(now)
		if err != nil {
			return nil, fmt.Errorf("cannot sign with the CA in Secret %s/%s: %w", s.Namespace, s.Secret, err)
		}
		s.current, s.renewAt = signed, now.Add(s.Timing.LeafLifetime*2/3)
	}
	return s.current, nil
}

func (s *selfManaged) sign(now time.Time) (*credential, error) {
	key, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	if err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		DNSNames:              []string{s.DNSName},
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
		NotBefore:             now.Add(-min(maxBackdate, s.Timing.LeafLifetime/10)),
		NotAfter:              now.Add(s.Timing.LeafLifetime),
	}, s.ca.Leaf, key.Public(), s.ca.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	return newCredential(&tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, bundle{s.ca.Leaf}, s.DNSName)
}
