//go:build linux

package drivers_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/requires"
	"ready.io/readygate/test/loopback"
)

// In these, <url> is the secret with URL escapes, and <text> is the secret in quotes. It is also in $(SECRET) and in <file>.
var (
	secretsOfAnyKind = []string{
		"://app:<url>@<address>", "://<url>@<address>", "://app:$(SECRET)@<address>", ":$(WHOLE)", ":$(SECRET)", "://$(SECRET)", "://<address>/$(SECRET)",
		"://<address>/?password=<url>", "://<address>/?a=1&token=<url>&b=2", "://<address>/?X-Amz-Signature=<url>", "://<address>/?code=<url>", "://<address>/?sslpassword=<url>",
		"://<address>/?<url>", "://<address>/#<url>", "://<address>/?format=json#<url>", "://<address>/?sslmode=$(SECRET)", "://<address>/?key=<url>$(SECRET)", ":$(WHOLE)/?key=<url>",
		"://<address> user=app password=<text>", "://<address> user=app password=$(SECRET)", "://<address> user=app password-file=<file>", "://<address> user=app",
		"://<address> ca=<file>", "://<address> cert=<file>", "://<address> server-name=$(SECRET)", "://<address> master=$(SECRET)", "://<address> topic=$(SECRET)",
		`://<address> header="Key: <url>"`, `://<address> header="Authorization: Bearer <url>$(SECRET)"`, `://<address> header="Key: $(SECRET)"`,
		"://<address> body=<text>", "://<address> body=$(SECRET)", "://<address> body=a <url>", "://<address> password=a <url>", "://<address> body=a <url>=b",
	}
	secretsOfOneKind = []string{
		"http://<address> user=<text>", "exec:\"false --password=<url>\"", "exec:\"false --token <url>\"", "exec:\"false 'https://api/?token=<url>'\"",
		"exec:\"false -H 'Authorization: Bearer <url>'\"", "exec:\"false postgres://app:<url>@db\"", "exec:\"false $(SECRET)\"", "tcp:$(SECRET)", "dns:$(SECRET)",
	}
)

// repeatsTheLogin returns a server of this kind that quotes in its refusal what it was sent.
func repeatsTheLogin(t *testing.T, kind string) string {
	switch kind {
	case "http":
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", "http://127.0.0.2"+r.RequestURI)
			w.WriteHeader(http.StatusFound)
			_ = r.Write(w)
		}))
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	case "postgres":
		return loopback.TCP(t, func(conn net.Conn) {
			backend := pgproto3.NewBackend(conn, conn)
			first, _ := backend.ReceiveStartupMessage()
			if _, wantsTLS := first.(*pgproto3.SSLRequest); wantsTLS {
				_, _ = io.WriteString(conn, "N")
				return
			}
			backend.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "XX000", Message: fmt.Sprint(first, password)})
			_ = backend.Flush()
		})
	}
	return loopback.TCP(t, func(conn net.Conn) {
		_, _ = io.WriteString(conn, "-"+marker+" is wrong\r\n")
		_ = conn.(*net.TCPConn).CloseWrite()
		_, _ = io.Copy(io.Discard, conn)
	})
}

func TestNoSecretIsShown(t *testing.T) {
	t.Parallel()
	random, write, closed := rand.New(rand.NewPCG(1, 2)), inTempDir(t), loopback.Closed(t)
	pieces := []string{"@", ":", "/", "$", " ", "é", "%", "?", "#", "&", "=", "+", ",", ";", "a", "://"}
	noise := func() (text string) {
		for range random.IntN(4) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	checked := 0
	try := func(kind, template, address string) {
		secret := noise() + marker + noise()
		text := strings.NewReplacer("<url>", url.QueryEscape(secret), "<text>", `"`+secret+`"`, "<file>", write("secret", secret), "<address>", address).Replace(template)
		parsed, err := requires.Parse(text)
		if err != nil {
			assert.NotContains(t, err.Error(), marker, text)
			return
		}
		checked++
		whole := kind + "://" + url.UserPassword("app", secret).String() + "@" + address + "/" + marker + "?sig=" + marker
		checker := newChecker(t, text, variables{"SECRET": secret, "WHOLE": whole, "PGPASSWORD": secret, "PGDATABASE": secret, "MYSQL_PWD": secret, "REDISCLI_AUTH": secret}, nil)
		defer checker.Close()
		item, output := checker.Check(t.Context())
		assert.NotContains(t, fmt.Sprint(parsed[0].Redacted(), item, output, verdict.Lines([]verdict.Item{item})), marker, text)
	}
	for _, kind := range []string{"http", "https", "postgres", "mysql", "redis", "mongodb", "amqp", "kafka", "grpc"} {
		for _, address := range []string{closed, repeatsTheLogin(t, kind)} {
			for _, template := range secretsOfAnyKind {
				try(kind, kind+template, address)
			}
		}
	}
	for _, template := range secretsOfOneKind {
		for range 5 {
			try("", template, closed)
		}
	}
	assert.Greater(t, checked, 400, "most of the texts are valid")
}
