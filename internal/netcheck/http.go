package netcheck

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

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
func (p checker) http(ctx context.Context, r requires.Requirement) *verdict.Item {
	u, err := url.Parse(r.Address)
	if err != nil {
		return blocked("NotANetworkCheck", "the URL is not valid", "")
	}
	for range maxRedirects + 1 {
		next, b := p.get(ctx, u, r)
		if next == nil {
			return b
		}
		u = next
	}
	return blocked("TooManyRedirects", "still redirected after "+strconv.Itoa(maxRedirects)+" redirects",
		"Use a URL that answers directly, or accept the redirect with status=.")
}

// get makes one request, and returns either where to go next or the outcome.
func (p checker) get(ctx context.Context, u *url.URL, r requires.Requirement) (*url.URL, *verdict.Item) {
	address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort(u.Scheme)))
	conn, b := p.dial(ctx, address)
	if b != nil {
		return nil, b
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })()

	stream := conn
	if u.Scheme == "https" {
		secure := tls.Client(conn, &tls.Config{ServerName: u.Hostname(), RootCAs: p.roots, InsecureSkipVerify: r.Insecure})
		if err := secure.HandshakeContext(ctx); err != nil {
			return nil, handshakeBlocker(address, err)
		}
		stream = secure
	}
	response, err := roundTrip(stream, u) // closing the connection closes the body without draining it
	if err != nil {
		return nil, responseBlocker(address, err)
	}

	code := response.StatusCode
	switch location := response.Header.Get("Location"); {
	case slices.Contains(r.Status, code), len(r.Status) == 0 && code/100 == 2:
		return nil, checkBody(address, response.Body, r.Contains)
	case code/100 == 3 && location != "":
		return redirect(u, location, code)
	}
	return nil, statusBlocker(code, r.Status)
}

func defaultPort(scheme string) string {
	if scheme == "https" {
		return "443"
	}
	return "80"
}

var errHeaderTooLarge = errors.New("the response header is too large")

func roundTrip(conn net.Conn, u *url.URL) (*http.Response, error) {
	request := &http.Request{Method: http.MethodGet, URL: u, Close: true, Header: http.Header{
		"User-Agent": {"readygate/" + version.Version},
		"Accept":     {"*/*"},
	}}
	if u.User != nil {
		password, _ := u.User.Password()
		request.SetBasicAuth(u.User.Username(), password)
	}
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
func redirect(from *url.URL, location string, code int) (*url.URL, *verdict.Item) {
	hint := "Name the final URL, or accept the redirect itself with status=" + strconv.Itoa(code) + "."
	to, err := from.Parse(location)
	switch {
	case err != nil || to.Scheme != "http" && to.Scheme != "https":
		return nil, blocked("RedirectRefused", "redirects to something that is not an HTTP URL", hint)
	case !strings.EqualFold(to.Hostname(), from.Hostname()):
		return nil, blocked("RedirectRefused", "redirects to another host, "+to.Hostname(), hint)
	case from.Scheme == "https" && to.Scheme == "http":
		return nil, blocked("RedirectRefused", "redirects from https to http", hint)
	}
	to.User = from.User
	return to, nil
}

func statusBlocker(code int, wanted []int) *verdict.Item {
	codes := make([]string, len(wanted))
	for i, c := range wanted {
		codes[i] = strconv.Itoa(c)
	}
	got := strings.TrimSpace(strconv.Itoa(code) + " " + http.StatusText(code))
	hint := "Check the path and the scheme. If this answer means that the server is up, add status=" + strconv.Itoa(code) + "."
	if code/100 == 5 {
		hint = "The server, or a proxy before it, is not ready; see its log."
	}
	return blocked("UnexpectedStatus", "answers "+got+", not "+cmp.Or(strings.Join(codes, " or "), "2xx"), hint)
}

// checkBody searches through a small window, so that many checks at once need little memory.
func checkBody(address string, body io.Reader, text string) *verdict.Item {
	if text == "" {
		return nil
	}
	limited := &io.LimitedReader{R: body, N: maxBody}
	window := make([]byte, len(text)+4096)
	for kept := 0; ; {
		n, err := limited.Read(window[kept:])
		filled := window[:kept+n]
		switch {
		case bytes.Contains(filled, []byte(text)):
			return nil
		case limited.N == 0:
			return blocked("TextNotFound", "the first 1 MiB of the body does not contain the text", "Use a URL with a shorter answer.")
		case errors.Is(err, io.EOF):
			return blocked("TextNotFound", "the body does not contain the text", "The match is exact, in letter case and spacing too.")
		case err != nil:
			return responseBlocker(address, err)
		}
		kept = copy(window, filled[max(0, len(filled)-len(text)):])
	}
}
