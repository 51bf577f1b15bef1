package netcheck

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/version"
	"ready.io/readygate/pkg/requires"
)

const (
	maxRedirects = 10
	maxHeader    = 64 << 10
	maxBody      = 1 << 20
)

// http does without http.Client: one connection per request knows no proxy, tells
// connecting, handshake and answer apart, and keeps HTTP/2 out of the gate's binary.
func (p attempt) http(ctx context.Context, r requires.Requirement) *verdict.Item {
	u, err := url.Parse(r.Address)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != string(r.Kind) {
		return InvalidValue("this is not a valid " + string(r.Kind) + " URL")
	}
	if r.Login.User+r.Login.Password != "" {
		password, _ := u.User.Password()
		u.User = url.UserPassword(cmp.Or(r.Login.User, u.User.Username()), cmp.Or(r.Login.Password, password))
	}
	if r.HTTP.Method == "" && r.HTTP.Body != "" {
		r.HTTP.Method = http.MethodPost
	}
	hasCredentials := u.User != nil || r.HTTP.HasSecrets()
	if hasCredentials && u.Scheme == "http" && r.TLS.CAFile != "" {
		return Blocked(reasons.NotTLS, "the URL is not https, so the credentials would reach a server that ca= has not verified", "Use an https URL, or leave ca= out.")
	}
	credentials := strings.Join(append([]string{u.String(), r.HTTP.Body}, r.HTTP.Headers...), "\x00")
	if refusal := p.memory.httpLogin.Pending(credentials, p.env.now()); refusal != nil {
		return refusal
	}
	for range maxRedirects + 1 {
		next, code, b := p.request(ctx, u, &r)
		if b != nil && b.Reason == reasons.UnexpectedStatus && code == http.StatusUnauthorized && hasCredentials {
			b.Hint = "Check the credentials. " + BackoffHint
			p.memory.httpLogin.Refused(credentials, p.env.now(), *b)
		}
		if next == nil {
			return b
		}
		u = next
	}
	return Blocked(reasons.TooManyRedirects, "still redirected after "+strconv.Itoa(maxRedirects)+" redirects",
		"Use a URL that answers directly, or accept the redirect with status=.")
}

// request makes one, and returns either where to go next or the outcome. A redirect may turn r into a GET.
func (p attempt) request(ctx context.Context, u *url.URL, r *requires.Requirement) (next *url.URL, code int, b *verdict.Item) {
	address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), httpPorts[u.Scheme]))
	config, b := TLSConfig(*r)
	if b != nil {
		return nil, code, b
	}
	config.ServerName, config.RootCAs = cmp.Or(r.TLS.ServerName, u.Hostname()), cmp.Or(config.RootCAs, p.roots)
	conn, b := p.dial(ctx, address)
	if b != nil {
		return nil, code, b
	}
	address = p.name(address)
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })()

	stream := conn
	if u.Scheme == "https" {
		secure := tls.Client(conn, config)
		if err := secure.HandshakeContext(ctx); err != nil {
			return nil, code, HandshakeBlocker(address, err)
		}
		stream = secure
	}
	response, err := roundTrip(stream, newRequest(u, *r)) // closing the connection closes the body without draining it
	if err != nil {
		return nil, code, responseBlocker(address, err)
	}

	code = response.StatusCode
	switch location := response.Header.Get("Location"); {
	case r.HTTP.Accepts(code):
		if r.HTTP.Matches != "" {
			return nil, code, matchBody(address, response.Body, *r)
		}
		return nil, code, checkBody(address, response.Body, r.HTTP.Contains)
	case code/100 == 3 && location != "":
		if code != http.StatusTemporaryRedirect && code != http.StatusPermanentRedirect && r.HTTP.Method != http.MethodHead {
			r.HTTP.Method, r.HTTP.Body = http.MethodGet, ""
		}
		next, b = p.redirect(u, location, code)
		return next, code, b
	}
	return nil, code, statusBlocker(code, r.HTTP.Status)
}

var httpPorts = map[string]string{"http": "80", "https": "443"}

var errHeaderTooLarge = errors.New("the response header is too large")

func newRequest(u *url.URL, r requires.Requirement) *http.Request {
	request := &http.Request{Method: cmp.Or(r.HTTP.Method, http.MethodGet), URL: u, Close: true, Header: http.Header{
		"User-Agent": {"readygate/" + version.Version},
		"Accept":     {"*/*"},
	}}
	if u.User != nil {
		password, _ := u.User.Password()
		request.SetBasicAuth(u.User.Username(), password)
	}
	if r.HTTP.Body != "" {
		request.Body, request.ContentLength = io.NopCloser(strings.NewReader(r.HTTP.Body)), int64(len(r.HTTP.Body))
		if strings.IndexAny(r.HTTP.Body, "{[") == 0 {
			request.Header.Set("Content-Type", "application/json")
		}
	}
	given := http.Header{}
	for _, header := range r.HTTP.Headers {
		name, value, _ := strings.Cut(header, ": ")
		given.Add(name, value)
	}
	maps.Copy(request.Header, given)
	request.Host = strings.TrimSpace(given.Get("Host"))
	return request
}

func roundTrip(conn net.Conn, request *http.Request) (*http.Response, error) {
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	limited := &io.LimitedReader{R: conn, N: maxHeader}
	reader := bufio.NewReader(limited)
	for {
		response, err := http.ReadResponse(reader, request)
		if err != nil && limited.N == 0 {
			return nil, errHeaderTooLarge
		}
		// An interim answer, such as 103 Early Hints, is followed by the real one.
		if err != nil || response.StatusCode/100 != 1 {
			limited.N = 8 * maxBody // room for the framing of small chunks
			return response, err
		}
	}
}

// redirect stays on the host: a sign-in page elsewhere says nothing about the service that was named.
func (p attempt) redirect(from *url.URL, location string, code int) (*url.URL, *verdict.Item) {
	hint := "Require the URL that it redirects to, or accept the redirect itself with status=" + strconv.Itoa(code) + "."
	to, err := from.Parse(location)
	switch {
	case err != nil || to.Scheme != "http" && to.Scheme != "https":
		return nil, Blocked(reasons.RedirectRefused, "redirects to something that is not an HTTP URL", hint)
	case !strings.EqualFold(to.Hostname(), from.Hostname()) && len(p.variables) > 0:
		return nil, Blocked(reasons.RedirectRefused, "redirects to another host", hint)
	case !strings.EqualFold(to.Hostname(), from.Hostname()):
		return nil, Blocked(reasons.RedirectRefused, "redirects to another host, "+to.Hostname(), hint)
	case from.Scheme == "https" && to.Scheme == "http":
		return nil, Blocked(reasons.RedirectRefused, "redirects from https to http", hint)
	}
	to.User = from.User
	return to, nil
}

func statusBlocker(code int, wanted []string) *verdict.Item {
	got := strings.TrimSpace(strconv.Itoa(code) + " " + http.StatusText(code))
	hint := "Check the path and the scheme. If this answer means that the server is up, add status=" + strconv.Itoa(code) + "."
	if code/100 == 5 {
		hint = "The server, or a proxy before it, is not ready; see its log."
	}
	return Blocked(reasons.UnexpectedStatus, "answers "+got+", not "+cmp.Or(strings.Join(wanted, " or "), "2xx"), hint)
}
