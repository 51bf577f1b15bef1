package netcheck

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"strings"
	"time"

	"ready.io/readygate/internal/sanitize"
)

const reasonNameMismatch = "CertificateNameMismatch"

// CertificateFault is why a server's certificate was not accepted.
type CertificateFault struct {
	// Reason is a webhook's. Network checks were released with other words for two of them.
	Reason, networkReason string
	// Symptom follows the name of the server.
	Symptom string
}

// DiagnoseCertificate reads a handshake's error. It returns false if the certificate is not to blame.
func DiagnoseCertificate(err error) (CertificateFault, bool) {
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	misnamed, isMisnamed := errors.AsType[x509.HostnameError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch outOfDate := isInvalid && invalid.Reason == x509.Expired; {
	case outOfDate && time.Now().Before(invalid.Cert.NotBefore):
		return CertificateFault{"CertificateNotYetValid", "CertificateExpired", "has a certificate that is not valid before " + invalid.Cert.NotBefore.UTC().Format(time.RFC3339)}, true
	case outOfDate:
		return CertificateFault{"CertificateExpired", "CertificateExpired", "has a certificate that expired at " + invalid.Cert.NotAfter.UTC().Format(time.RFC3339)}, true
	case isMisnamed:
		names := sanitize.Clip(sanitize.Line(strings.Join(misnamed.Certificate.DNSNames, " ")), 240)
		return CertificateFault{"CertificateWrongName", reasonNameMismatch, "has a certificate for [" + names + "], not for " + misnamed.Host}, true
	}
	return CertificateFault{"CertificateUntrusted", "CertificateUntrusted", "has a certificate that is not signed by a trusted authority"}, untrusted
}
