package drivers

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"strings"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/internal/serverurl"
	"ready.io/readygate/pkg/requires"
)

// tlsMode is libpq's sslmode, which covers what the other drivers offer too.
type tlsMode int

const (
	tlsOff tlsMode = iota + 1
	tlsPreferred
	tlsUnverified
	tlsAnyName
	tlsVerified
)

var tlsModes = map[string]tlsMode{
	"disable": tlsOff, "disabled": tlsOff, "false": tlsOff, "0": tlsOff,
	"allow": tlsPreferred, "prefer": tlsPreferred, "preferred": tlsPreferred,
	"require": tlsUnverified, "required": tlsUnverified, "skip-verify": tlsUnverified, "no-verify": tlsUnverified, "trust": tlsUnverified,
	"verify-ca":   tlsAnyName,
	"verify-full": tlsVerified, "verify-identity": tlsVerified, "true": tlsVerified, "1": tlsVerified,
}

type tlsSettings struct {
	mode   tlsMode
	config *tls.Config
}

func newTLSSettings(r requires.Requirement, u serverurl.URL, preferred bool) (tlsSettings, *verdict.Item) {
	mode, known := tlsModeOf(r, u, preferred)
	if !known {
		return tlsSettings{}, netcheck.Blocked("InvalidValue", "the URL asks for a TLS mode that is not known", "Use sslmode=disable, prefer, require, verify-ca or verify-full.")
	}
	if mode == tlsOff {
		return tlsSettings{mode: mode}, nil
	}
	ca, cert, key := u.Files()
	r.TLS.CAFile = cmp.Or(r.TLS.CAFile, ca)
	if r.TLS.CertFile == "" {
		r.TLS.CertFile, r.TLS.KeyFile = cert, key
	}
	config, b := netcheck.TLSConfig(r)
	return tlsSettings{mode, config}, b
}

// tlsModeOf lets the requirement's options overrule the URL's parameters, and those its scheme.
func tlsModeOf(r requires.Requirement, u serverurl.URL, preferred bool) (mode tlsMode, known bool) {
	word := func(names ...string) string {
		return strings.ReplaceAll(strings.ToLower(u.Parameter(names...)), "_", "-")
	}
	switch asked := word("sslmode", "ssl-mode", "ssl_mode", "tls", "ssl"); {
	case asked != "":
		mode, known = tlsModes[asked]
		if !known {
			return 0, false
		}
	case u.TLS:
		mode = tlsVerified
	case word("usessl") == "true":
		mode = tlsUnverified
	case preferred:
		mode = tlsPreferred
	default:
		mode = tlsOff
	}
	switch ca, _, _ := u.Files(); {
	case r.TLS.Insecure:
		return tlsUnverified, true
	case r.TLS.Enabled || r.TLS.CAFile != "":
		return tlsVerified, true
	case mode == tlsUnverified && ca != "", mode == tlsPreferred && ca != "":
		return tlsAnyName, true // as libpq and the mysql client do
	case mode < tlsUnverified && r.TLS.CertFile != "":
		return tlsVerified, true
	case mode != tlsVerified:
		return mode, true
	case word("tlsinsecure", "tlsallowinvalidcertificates", "skip_verify") == "true", word("ssl_cert_reqs", "verify") == "none",
		word("ssl_cert_reqs") == "cert-none", word("verify") == "verify-none":
		return tlsUnverified, true
	case word("tlsallowinvalidhostnames") == "true":
		return tlsAnyName, true
	}
	return mode, true
}

// configFor returns nil if TLS is off.
func (s tlsSettings) configFor(address string) *tls.Config {
	if s.mode == tlsOff {
		return nil
	}
	config := s.config.Clone()
	config.ServerName, _, _ = net.SplitHostPort(address)
	// Package tls cannot check the chain without the name.
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if s.mode < tlsAnyName {
			return nil
		}
		options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
		if s.mode == tlsVerified {
			options.DNSName = config.ServerName
		}
		for _, intermediate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(intermediate)
		}
		if _, err := state.PeerCertificates[0].Verify(options); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
	return config
}
