package netcheck

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/pkg/requires"
	"ready.io/readygate/test/loopback"
	"ready.io/readygate/test/pki"
)

func site(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/code":
		code, _ := strconv.Atoi(r.URL.RawQuery)
		w.WriteHeader(code)
	case "/to":
		http.Redirect(w, r, r.URL.RawQuery, http.StatusFound)
	case "/loop":
		http.Redirect(w, r, "/loop", http.StatusFound)
	case "/private":
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	case "/echo":
		body, _ := io.ReadAll(r.Body)
		user, password, _ := r.BasicAuth()
		fmt.Fprintln(w, r.Method, r.Host, r.URL.RawQuery, r.Header["Token"], r.Header.Get("Content-Type"), string(body), user, password)
	case "/endless":
		for r.Context().Err() == nil {
			_, _ = io.WriteString(w, strings.Repeat("x", 4096))
		}
	case "/stall":
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	case "/big-header":
		w.Header().Set("Big", strings.Repeat("x", 2*maxHeader))
	default:
		_, _ = io.WriteString(w, `{"ok": true}`)
	}
}

func TestStatusClassesAndServerName(t *testing.T) {
	ca := pki.CA(t, -time.Hour, time.Hour)
	caFile := filepath.Join(t.TempDir(), "ca")
	require.NoError(t, os.WriteFile(caFile, pki.PEM(ca.Leaf), 0o600))
	server := loopback.HTTPS(t, http.HandlerFunc(site), &tls.Config{Certificates: []tls.Certificate{*pki.Leaf(t, ca, "web.test", -time.Hour, time.Hour)}})
	for options, reason := range map[string]string{
		"404 server-name=web.test status=4xx":     "",
		"503 server-name=web.test status=ANY":     "",
		"503 server-name=web.test status=200,4xx": "UnexpectedStatus",
		"200 server-name=web.test status=4xx":     "UnexpectedStatus",
		"200 server-name=other.test":              "CertificateNameMismatch",
		"200":                                     "CertificateNameMismatch",
	} {
		expect(t, attempt{timeout: patient}, server.URL+"/code?"+options+" ca="+caFile, reason)
	}
	plain := "http://" + loopback.Closed(t) + " ca=" + caFile
	expect(t, attempt{timeout: patient}, plain+` header="Host: web"`, "ConnectionRefused")
	expect(t, attempt{timeout: patient}, plain+" user=u password=p", "NotTLS")
}

func TestHTTP(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(site))
	defer server.Close()
	for path, reason := range map[string]string{
		"":                              "",
		"/code?204":                     "",
		"/code?103":                     "",
		"/code?503":                     "UnexpectedStatus",
		"/code?304":                     "UnexpectedStatus",
		"/code?401 status=200,401":      "",
		"/ status=204":                  "UnexpectedStatus",
		`/ contains='"ok": true'`:       "",
		"/ contains=false":              "TextNotFound",
		"/to?/ contains=true":           "",
		"/to?/code?500":                 "UnexpectedStatus",
		"/loop":                         "TooManyRedirects",
		"/loop status=302":              "",
		"/to?http://127.0.0.2/login":    "RedirectRefused",
		"/to?ftp://127.0.0.1/":          "RedirectRefused",
		"/endless":                      "",
		"/endless contains=y":           "TextNotFound",
		"/big-header":                   "BadResponse",
		`/ matches='"ok":\s*true}$'`:    "",
		`/ matches=true contains=false`: "TextNotFound",
		"/endless matches=y":            "TextNotFound",
		"/stall method=head":            "",
		`/echo body={} matches="^POST .* application/json {}"`:                                          "",
		`/echo method=put header="Host: a" header="token: b" header="token: c" contains="PUT a  [b c]"`: "",
		`/to?/echo body=a matches=^GET`:                                                                 "",
		"/private user=u password=hunter2":                                                              "",
		"/private":                                                                                      "UnexpectedStatus",
	} {
		expect(t, attempt{timeout: patient}, server.URL+path, reason)
	}

	address := server.Listener.Addr().String()
	expect(t, attempt{timeout: patient}, "https://"+address, "NotTLS")
	signedIn, err := requires.Parse("http://u:hunter2@" + address + "/to?" + server.URL + "/private")
	require.NoError(t, err)
	expect(t, attempt{timeout: patient}, signedIn[0].String(), "")
	item, _ := Check(t.Context(), signedIn[0], nil)
	assert.NotContains(t, item.Requirement, "hunter2")
	assert.NotContains(t, fmt.Sprint(expect(t, attempt{timeout: patient}, "https://u:hunter2@"+address, "NotTLS")), "hunter2")
}

func TestServersThatMisbehave(t *testing.T) {
	t.Parallel()
	answer := func(text string) string {
		return loopback.TCP(t, func(conn net.Conn) {
			_, _ = http.ReadRequest(bufio.NewReader(conn))
			_, _ = io.WriteString(conn, text)
		})
	}
	p := attempt{timeout: patient}
	expect(t, p, "http://"+answer(""), "ConnectionClosed")
	expect(t, p, "http://"+answer("SSH-2.0-x\r\n"), "BadResponse")
	expect(t, p, "http://"+answer("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nab")+" contains=abc", "ConnectionClosed")
	item := expect(t, p, "http://"+answer("HTTP/1.1 500 \x1b[2J\r\n\r\n"), "UnexpectedStatus")
	assert.Equal(t, "answers 500 Internal Server Error, not 2xx", item.Message)

	stalling := httptest.NewServer(http.HandlerFunc(site))
	defer stalling.Close()
	mute := loopback.Mute(t)
	for _, text := range []string{"http://" + mute, "https://" + mute, stalling.URL + "/stall contains=x"} {
		expect(t, attempt{timeout: hasty}, text, "ResponseTimedOut")
	}
}

func TestTextIsFoundAcrossReads(t *testing.T) {
	for offset := 4080; offset < 4110; offset++ {
		body := strings.Repeat("n", offset) + "needle"
		assert.Nil(t, checkBody("web", strings.NewReader(body), "needle"))
		assert.Nil(t, checkBody("web", iotest.OneByteReader(strings.NewReader(body)), "needle"))
		assert.NotNil(t, checkBody("web", strings.NewReader(body), "needles"))
	}
}

// serveTLS returns the URL of a site with a self-signed certificate for name, and a checker that trusts it.
func serveTLS(t *testing.T, name string, lifetime time.Duration, clientAuth tls.ClientAuthType) (string, attempt) {
	certificate := pki.Leaf(t, nil, name, -24*time.Hour, lifetime)
	config := &tls.Config{Certificates: []tls.Certificate{*certificate}, ClientAuth: clientAuth}
	// With TLS 1.2 a refused client hears of it during the handshake, and cannot lose the alert to a reset.
	if clientAuth != tls.NoClientCert {
		config.MaxVersion = tls.VersionTLS12
	}
	server := loopback.HTTPS(t, http.HandlerFunc(site), config)

	p := attempt{timeout: patient, roots: x509.NewCertPool(), resolver: serveDNS(t, new(atomic.Int32))}
	p.roots.AddCert(certificate.Leaf)
	return strings.Replace(server.URL, "127.0.0.1", "web.test", 1), p
}

func TestHTTPS(t *testing.T) {
	url, p := serveTLS(t, "web.test", time.Hour, tls.NoClientCert)
	expect(t, p, url+" contains=true", "")
	expect(t, p, url+"/to?"+strings.Replace(url, "https", "http", 1), "RedirectRefused")
	p.roots = x509.NewCertPool()
	expect(t, p, url, "CertificateUntrusted")
	expect(t, p, url+" insecure=true", "")

	url, p = serveTLS(t, "other.test", time.Hour, tls.NoClientCert)
	expect(t, p, url, "CertificateNameMismatch")
	url, p = serveTLS(t, "web.test", -time.Hour, tls.NoClientCert)
	expect(t, p, url, "CertificateExpired")
	url, p = serveTLS(t, "web.test", time.Hour, tls.RequireAnyClientCert)
	expect(t, p, url, "HandshakeFailed")
}

func TestPrivateCAAndClientCertificate(t *testing.T) {
	ca := pki.CA(t, -time.Hour, time.Hour)
	leaf := pki.Leaf(t, ca, "localhost", -time.Hour, time.Hour)
	config := &tls.Config{Certificates: []tls.Certificate{*leaf}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool(), MaxVersion: tls.VersionTLS12}
	config.ClientCAs.AddCert(ca.Leaf)
	url := strings.Replace(loopback.HTTPS(t, http.HandlerFunc(site), config).URL, "127.0.0.1", "localhost", 1)
	t.Chdir(t.TempDir())
	p, whole := attempt{timeout: patient}, url+" ca=ca cert=cert key=key"

	expect(t, p, url, "CertificateUntrusted")
	expect(t, p, whole, "FileUnreadable")
	for name, content := range map[string][]byte{"ca": pki.PEM(ca.Leaf), "cert": pki.PEM(leaf.Leaf), "key": pki.KeyPEM(t, leaf), "both": append(pki.PEM(leaf.Leaf), pki.KeyPEM(t, leaf)...)} {
		require.NoError(t, os.WriteFile(name, content, 0o600))
	}
	expect(t, p, whole, "")
	expect(t, p, url+" ca=ca cert=both", "")
	expect(t, p, url+" ca=ca", "HandshakeFailed")
	expect(t, p, url+" ca=ca cert=cert", "FileInvalid")
	expect(t, p, url+" ca=.", "FileInvalid")
}
