package servingcert

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"sync/atomic"
	"time"

	cmtls "github.com/cert-manager/cert-manager/pkg/server/tls"
	"github.com/cert-manager/cert-manager/pkg/server/tls/authority"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
)

// A new replica serves at once, to API servers whose clocks may be behind.
const maxBackdate = 5 * time.Minute

// selfManaged offers certificates from cert-manager's DynamicSource.
type selfManaged struct {
	leaves  *cmtls.DynamicSource
	signer  *signer
	secret  *secretWatch
	dnsName string

	version string
	current *credential
}

func newSelfManaged(cfg *rest.Config, secret *secretWatch, o Options) *selfManaged {
	s := &signer{lifetime: o.Timing.LeafLifetime, keeper: &authority.DynamicAuthority{
		SecretNamespace: o.Namespace,
		SecretName:      o.Secret,
		SecretLabels:    map[string]string{"app.kubernetes.io/name": "readygate"},
		RESTConfig:      cfg,
		CommonName:      "readygate-ca",
		CADuration:      o.Timing.CALifetime,
	}}
	return &selfManaged{
		leaves:  &cmtls.DynamicSource{DNSNames: []string{o.DNSName}, Authority: s, RetryInterval: startingTick},
		signer:  s,
		secret:  secret,
		dnsName: o.DNSName,
	}
}

func (s *selfManaged) run(ctx context.Context) error {
	// The library logs every retry.
	return s.leaves.Start(logr.NewContext(ctx, logr.FromContextOrDiscard(ctx).V(3)))
}

func (s *selfManaged) offer() (*credential, error) {
	if secret, ok := s.secret.get(); ok && secret.ResourceVersion != s.version {
		s.version = secret.ResourceVersion
		// The authority replaces a Secret that does not hold a CA.
		if ca, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey]); err == nil && ca.Leaf.IsCA {
			s.signer.use(&ca)
		}
	}
	ca := s.signer.ca.Load()
	if ca == nil {
		return nil, fmt.Errorf("waiting for a CA in Secret %s", s.secret.name)
	}
	if leaf, err := s.leaves.GetCertificate(nil); err == nil && (s.current == nil || leaf != s.current.certificate) {
		// This fails for the moment between a new CA and its first leaf.
		if signed, err := newCredential(leaf, bundle{ca.Leaf}, s.dnsName); err == nil {
			s.current = signed
		}
	}
	if s.current == nil {
		return nil, fmt.Errorf("waiting for a certificate from the CA in Secret %s", s.secret.name)
	}
	return s.current, nil
}

// signer is DynamicSource's authority. DynamicAuthority creates and renews the
// CA, but cannot backdate what it signs, nor say which CA it used.
type signer struct {
	keeper   *authority.DynamicAuthority
	lifetime time.Duration
	ca       atomic.Pointer[tls.Certificate]
	rotated  atomic.Pointer[chan<- struct{}]
}

func (s *signer) Run(ctx context.Context) error        { return s.keeper.Run(ctx) }
func (s *signer) WatchRotation(ch chan<- struct{})     { s.rotated.Store(&ch) }
func (s *signer) StopWatchingRotation(chan<- struct{}) { s.rotated.Store(nil) }

func (s *signer) use(ca *tls.Certificate) {
	old, rotated := s.ca.Swap(ca), s.rotated.Load()
	if old == nil || old.Leaf.Equal(ca.Leaf) || rotated == nil {
		return
	}
	select {
	case *rotated <- struct{}{}:
	default:
	}
}

func (s *signer) Sign(template *x509.Certificate) (*x509.Certificate, error) {
	ca, now := s.ca.Load(), time.Now()
	if ca == nil || now.After(ca.Leaf.NotAfter) {
		return nil, authority.ErrCertificateNotAvailable
	}
	template.BasicConstraintsValid = true
	template.NotBefore = now.Add(-min(maxBackdate, s.lifetime/10))
	template.NotAfter = now.Add(s.lifetime)
	der, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, template.PublicKey, ca.PrivateKey)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}
