//go:build linux

package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"ready.io/readygate/test/cluster/internal/layout"
)

type keyPair struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// writePKI makes the cluster's certificates, and copies to state the ones that a client needs.
func writePKI(state string) error {
	ca, err := issue("ca", &x509.Certificate{
		Subject: pkix.Name{CommonName: "readygate test cluster"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return err
	}
	client := []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	for name, template := range map[string]*x509.Certificate{
		"admin":       {Subject: pkix.Name{CommonName: "admin", Organization: []string{"system:masters"}}, ExtKeyUsage: client},
		"front-proxy": {Subject: pkix.Name{CommonName: "front-proxy"}, ExtKeyUsage: client},
		"tokens":      {Subject: pkix.Name{CommonName: "tokens"}},
		"serving": {
			Subject:     pkix.Name{CommonName: layout.NodeName},
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
			DNSNames:    []string{"localhost", "kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"},
			IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.ParseIP(layout.First.IP), net.ParseIP(layout.Second.IP), net.ParseIP(apiServiceIP)},
		},
	} {
		if _, err := issue(name, template, ca); err != nil {
			return err
		}
	}
	for _, name := range []string{layout.CACert, layout.AdminCert, layout.AdminKey} {
		data, err := os.ReadFile(etc + name)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(state, name), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// readPKI returns what writePKI has made, by path.
func readPKI() (map[string][]byte, error) {
	certificates, _ := filepath.Glob(etc + "*.crt") // the patterns are valid
	keys, _ := filepath.Glob(etc + "*.key")
	files := map[string][]byte{}
	for _, path := range append(certificates, keys...) {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		files[path] = data
	}
	return files, nil
}

// issue writes NAME.crt and NAME.key. With no issuer the certificate signs itself.
func issue(name string, template *x509.Certificate, issuer *keyPair) (*keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	template.KeyUsage |= x509.KeyUsageDigitalSignature
	if issuer == nil {
		issuer = &keyPair{template, key}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, issuer.cert, key.Public(), issuer.key)
	if err != nil {
		return nil, err
	}
	cert, certErr := x509.ParseCertificate(certDER)
	keyDER, keyErr := x509.MarshalECPrivateKey(key)
	return &keyPair{cert, key}, errors.Join(certErr, keyErr,
		os.WriteFile(etc+name+".crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), 0o600),
		os.WriteFile(etc+name+".key", pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}), 0o600))
}
