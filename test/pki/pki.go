// Package pki makes certificates for tests. Each is valid between two offsets from now.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// CA returns a certificate authority with a new key.
func CA(t testing.TB, from, until time.Duration) *tls.Certificate {
	return Reissue(t, &tls.Certificate{PrivateKey: newKey(t)}, from, until)
}

// Reissue returns the same authority, by name and key, with another lifetime.
func Reissue(t testing.TB, ca *tls.Certificate, from, until time.Duration) *tls.Certificate {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "test CA"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	return sign(t, template, ca.PrivateKey.(*ecdsa.PrivateKey), nil, from, until)
}

// Leaf returns a server's certificate for a DNS name. With a nil authority it signs itself.
func Leaf(t testing.TB, ca *tls.Certificate, name string, from, until time.Duration) *tls.Certificate {
	return sign(t, &x509.Certificate{Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}}, newKey(t), ca, from, until)
}

// PEM encodes a certificate.
func PEM(certificate *x509.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})
}

// KeyPEM encodes a certificate's key.
func KeyPEM(t testing.TB, certificate *tls.Certificate) []byte {
	der, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	require.NoError(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
}

// Bundle spells a certificate as a manifest's caBundle does.
func Bundle(certificate *x509.Certificate) string {
	return base64.StdEncoding.EncodeToString(PEM(certificate))
}

func newKey(t testing.TB) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	return key
}

func sign(t testing.TB, template *x509.Certificate, key *ecdsa.PrivateKey, ca *tls.Certificate, from, until time.Duration) *tls.Certificate {
	template.NotBefore, template.NotAfter = time.Now().Add(from), time.Now().Add(until)
	if ca == nil {
		ca = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	require.NoError(t, err)
	parsed, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: parsed}
}
