package netcheck

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"syscall"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/requires"
)

// TLSConfig reads r's files afresh, since they may arrive or be renewed during a wait.
func TLSConfig(r requires.Requirement) (*tls.Config, *verdict.Item) {
	config := &tls.Config{InsecureSkipVerify: r.TLS.Insecure}
	if r.TLS.CAFile != "" {
		bundle, b := ReadFile("the CA file", r.TLS.CAFile)
		if b != nil {
			return nil, b
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(bundle) {
			return nil, Blocked(reasons.FileInvalid, "the CA file holds no certificate", "It must be in PEM format.")
		}
	}
	if r.TLS.CertFile != "" {
		certificate, b := ReadFile("the client certificate", r.TLS.CertFile)
		key, keyBlocker := ReadFile("the client key", cmp.Or(r.TLS.KeyFile, r.TLS.CertFile))
		b = cmp.Or(b, keyBlocker)
		if b != nil {
			return nil, b
		}
		pair, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			return nil, Blocked(reasons.FileInvalid, "the client certificate and key are not a valid pair", "Both must be in PEM format, and the key not encrypted. If it has a file of its own, add key=.")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

const maxFile = 1 << 20

// ReadFile does not name the path, which may be part of a variable's value.
func ReadFile(what, path string) ([]byte, *verdict.Item) {
	var data []byte
	// A pipe would never open.
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || info.Size() > maxFile) {
		return nil, Blocked(reasons.FileInvalid, what+" is not a regular file of at most 1 MiB", "Name the file itself, not its folder.")
	}
	if err == nil {
		data, err = os.ReadFile(path)
	}
	switch errno, _ := errors.AsType[syscall.Errno](err); {
	case err == nil:
		return data, nil
	case errors.Is(err, os.ErrPermission):
		return nil, Blocked(reasons.FileUnreadable, what+" may not be read", "readygate's container never runs as root. Set the pod's fsGroup, or widen the volume's defaultMode.")
	default:
		return nil, Blocked(reasons.FileUnreadable, what+" cannot be read: "+errno.Error(),
			"In a pod the file must be on a volume that the app container mounts. If its path comes from a URL in a variable, give the path with ca=, cert=, key= or password-file= too.")
	}
}
