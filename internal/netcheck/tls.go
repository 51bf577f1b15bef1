package netcheck

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"strings"
	"time"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/sanitize"
)

// TLSFault is why a TLS handshake failed.
type TLSFault struct {
	// Reason is a webhook check's. Network checks document other words for some faults.
	Reason, networkReason string
	// Symptom follows the name of the server.
	Symptom       string
	IsCertificate bool
	networkHint   string
}

// DiagnoseTLS reads a handshake's error. It returns false if TLS is not to blame, as when the connection was refused or timed out.
func DiagnoseTLS(err error) (TLSFault, bool) {
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	misnamed, isMisnamed := errors.AsType[x509.HostnameError](err)
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, isNotTLS := errors.AsType[tls.RecordHeaderError](err)
	alert, isNetwork := errors.AsType[*net.OpError](err)
	switch outOfDate := isInvalid && invalid.Reason == x509.Expired; {
	case outOfDate && time.Now().Before(invalid.Cert.NotBefore):
		return certificateFault(reasons.CertificateNotYetValid, reasons.CertificateExpired, "that is not valid before "+invalid.Cert.NotBefore.UTC().Format(time.RFC3339)), true
	case outOfDate:
		return certificateFault(reasons.CertificateExpired, reasons.CertificateExpired, "that expired at "+invalid.Cert.NotAfter.UTC().Format(time.RFC3339)), true
	case isMisnamed:
		names := sanitize.Clip(sanitize.Line(strings.Join(misnamed.Certificate.DNSNames, " ")), 240)
		return certificateFault(reasons.CertificateWrongName, reasons.CertificateNameMismatch, "for ["+names+"], not for "+misnamed.Host), true
	case isUntrusted:
		return certificateFault(reasons.CertificateUntrusted, reasons.CertificateUntrusted, "that is not signed by a trusted authority"), true
	case isNotTLS:
		return TLSFault{
			Reason: reasons.HandshakeFailed, networkReason: reasons.NotTLS, Symptom: "does not speak TLS",
			networkHint: "Check the port, or use the scheme without TLS, such as http://.",
		}, true
	case isNetwork && alert.Op == "remote error":
		return TLSFault{
			Reason: reasons.HandshakeFailed, networkReason: reasons.HandshakeFailed, Symptom: "ended the TLS handshake: " + alert.Err.Error(),
			networkHint: "The server may have no certificate yet. If it wants a client certificate, add cert= and key=.",
		}, true
	}
	return TLSFault{}, false
}

func certificateFault(reason, networkReason, which string) TLSFault {
	return TLSFault{
		Reason: reason, networkReason: networkReason, Symptom: "has a certificate " + which, IsCertificate: true,
		networkHint: "Check the certificate and the clocks. Add ca=PATH for a private CA, server-name=NAME if the certificate is for another name, or insecure=true to skip verification.",
	}
}
