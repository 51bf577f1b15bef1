package servingcert

import (
	"crypto/x509"
	"slices"

	certutil "k8s.io/client-go/util/cert"
)

// bundle is the CAs in one caBundle.
type bundle []*x509.Certificate

// parseBundle takes a bundle with a damaged certificate to be empty, so that it is written afresh.
func parseBundle(data []byte) bundle {
	cas, _ := certutil.ParseCertsPEM(data)
	return cas
}

func (b bundle) encode() []byte {
	data, _ := certutil.EncodeCertificates(b...) // writing to memory cannot fail
	return data
}

func (b bundle) has(ca *x509.Certificate) bool {
	return slices.ContainsFunc(b, ca.Equal)
}

func (b bundle) pool() *x509.CertPool {
	pool := x509.NewCertPool()
	for _, ca := range b {
		pool.AddCert(ca)
	}
	return pool
}

// next adds the CAs that this replica needs. Another replica may still need the
// others, so they go only when quiet: nobody has written the bundle for the whole overlap.
// Any write restarts that period, so replicas cannot undo each other's writes.
func (b bundle) next(needed bundle, quiet bool) (next bundle, changed bool) {
	next = slices.Clone(b)
	for _, ca := range needed {
		if !next.has(ca) {
			next = append(next, ca)
		}
	}
	if len(next) > len(b) {
		return next, true
	}
	if quiet && len(b) > len(needed) {
		return needed, true
	}
	return b, false
}
