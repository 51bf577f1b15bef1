package servingcert

import (
	"crypto/x509"
	"encoding/pem"
	"slices"
)

// bundle is the CAs in one caBundle.
type bundle []*x509.Certificate

// parseBundle skips what is not a certificate, as the API server does.
func parseBundle(data []byte) bundle {
	var b bundle
	for {
		var block *pem.Block
		if block, data = pem.Decode(data); block == nil {
			return b
		}
		if block.Type != "CERTIFICATE" || len(block.Headers) > 0 {
			continue
		}
		if ca, err := x509.ParseCertificate(block.Bytes); err == nil {
			b = append(b, ca)
		}
	}
}

func (b bundle) encode() []byte {
	var data []byte
	for _, ca := range b {
		data = append(data, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Raw})...)
	}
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
// others, so they go only once the bundle has been quiet for the whole overlap.
// As any write restarts that clock, replicas cannot fight.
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

func allTrust(bundles []bundle, ca *x509.Certificate) bool {
	return !slices.ContainsFunc(bundles, func(b bundle) bool { return !b.has(ca) })
}

func onlyOneCA(bundles []bundle) bool {
	return !slices.ContainsFunc(bundles, func(b bundle) bool { return len(b) != 1 })
}
