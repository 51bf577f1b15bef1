package drivers

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/url"
	"strings"

	"ready.io/readygate/internal/format/reasons"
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

// tlsModeParameters are the names under which the drivers take a mode.
var tlsModeParameters = []string{"sslmode", "ssl-mode", "ssl_mode", "tls", "ssl"}

// The first bytes of a TLS record.
const tlsAlert, tlsHandshake, tlsMajorVersion = 21, 22, 3

func isTLSError(err error) bool {
	_, isTLS := netcheck.DiagnoseTLS(err)
	return isTLS
}

type tlsSettings struct {
	mode   tlsMode
	config *tls.Config
}

func newTLSSettings(r requires.Requirement, u serverurl.URL, preferred bool) (tlsSettings, *verdict.Item) {
	mode, known := tlsModeOf(r, u, preferred)
	if !known {
		return tlsSettings{}, netcheck.Blocked(reasons.InvalidValue, "the URL asks for a TLS mode that is not known", "Use sslmode=disable, prefer, require, verify-ca or verify-full.")
	}
	if mode == tlsOff {
		return tlsSettings{mode: mode}, nil
	}
	ca, cert, key := u.TLSFiles()
	r.TLS.CAFile = cmp.Or(r.TLS.CAFile, ca)
	if r.TLS.CertFile == "" {
		r.TLS.CertFile, r.TLS.KeyFile = cert, key
	}
	config, b := netcheck.TLSConfig(r)
	if b != nil {
		return tlsSettings{}, b
	}
	config.ServerName = r.TLS.ServerName
	if u.Parameter("hostaddr") != "" && len(u.Hosts) == 1 {
		config.ServerName = cmp.Or(config.ServerName, (&url.URL{Host: u.Parameter("host")}).Hostname())
	}
	return tlsSettings{mode, config}, nil
}

// tlsModeOf lets nothing in a URL or a variable weaken what the requirement's own options demand.
func tlsModeOf(r requires.Requirement, u serverurl.URL, preferred bool) (mode tlsMode, known bool) {
	mode, known = tlsModeOfURL(u, preferred)
	switch {
	case r.TLS.Insecure:
		return tlsUnverified, known
	case r.TLS.Enabled || r.TLS.CAFile != "" || r.TLS.ServerName != "":
		return tlsVerified, known
	case r.TLS.CertFile != "" && mode < tlsUnverified:
		return tlsVerified, known
	}
	return mode, known
}

// tlsModeOfURL is what the driver that the URL was written for would do.
func tlsModeOfURL(u serverurl.URL, preferred bool) (mode tlsMode, known bool) {
	word := func(names ...string) string {
		return strings.ReplaceAll(strings.ToLower(u.Parameter(names...)), "_", "-")
	}
	isPostgres := u.Protocol == string(requires.Postgres)
	switch asked := word(tlsModeParameters...); {
	case isPostgres && !u.JDBC && word("sslmode") == "" && word("ssl") == "true":
		mode = tlsUnverified
	case asked != "":
		mode, known = tlsModes[asked]
		if !known {
			return 0, false
		}
	case u.TLS, word("sslrootcert") == "system":
		mode = tlsVerified
	case word("usessl") == "true" && word("verifyservercertificate") == "true":
		mode = tlsAnyName
	case word("usessl") == "true":
		mode = tlsUnverified
	case preferred && word("usessl") != "false":
		mode = tlsPreferred
	default:
		mode = tlsOff
	}
	switch ca, _, _ := u.TLSFiles(); {
	case mode < tlsUnverified && u.TLS && !u.SRV:
		return tlsVerified, true // only mongodb+srv lets a parameter overrule the scheme
	case mode == tlsUnverified && ca != "", mode == tlsPreferred && ca != "" && !isPostgres:
		return tlsAnyName, true // as libpq and the mysql client do
	case mode != tlsVerified:
		return mode, true
	case word("tlsinsecure", "tlsallowinvalidcertificates", "skip_verify") == "true", word("ssl_cert_reqs", "verify") == "none",
		word("ssl_cert_reqs") == "cert-none", word("verify") == "verify-none":
		return tlsUnverified, true
	case word("tlsallowinvalidhostnames") == "true", word("ssl_check_hostname") == "false":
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
	host, _, _ := net.SplitHostPort(address)
	config.ServerName = cmp.Or(config.ServerName, host)
	// Package tls cannot check the chain without the name.
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if s.mode == tlsUnverified || s.mode == tlsPreferred && config.RootCAs == nil {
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
