package netcheck

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/pkg/requires"
	"ready.io/readygate/test/loopback"
)

func TestVariables(t *testing.T) {
	const password = `hunter2@:/$" größe$(HOST)`
	server := httptest.NewServer(http.HandlerFunc(site))
	defer server.Close()
	host, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	for name, value := range map[string]string{
		"PASSWORD": password, "HOST": host, "PORT": port + "\n", "URL": server.URL + "/", "CLOSED": loopback.Closed(t), "EMPTY": "",
		"TOKEN": "hunter2\r\nOther: b\n", "NO_HOST": ":" + port,
	} {
		t.Setenv(name, value)
	}
	for text, reason := range map[string]string{
		"tcp:$(HOST):$(PORT)":               "",
		"tcp:$(CLOSED)":                     "ConnectionRefused",
		"tcp:$(EMPTY):$(PORT)":              "VariableUnset",
		"tcp:$(ABSENT):1":                   "VariableUnset",
		"tcp:$(NO_HOST)":                    "InvalidValue",
		"tcp:$(URL)":                        "InvalidValue",
		"dns:$(HOST)":                       "InvalidValue",
		"http:$(URL)/code?503":              "UnexpectedStatus",
		"http:$(CLOSED)":                    "ConnectionRefused",
		"https:$(URL)":                      "InvalidValue",
		"http:$(PASSWORD)":                  "InvalidValue",
		"http://$(PASSWORD)":                "InvalidValue",
		"https://$(HOST):$(PORT)":           "NotTLS",
		"http:$(URL)/to?http://127.0.0.10/": "RedirectRefused",
		"http://u:$(PASSWORD)@$(HOST):$(PORT)/echo matches='u $(PASSWORD)$'":       "",
		"http:$(URL)/echo body=$(PASSWORD)$(EMPTY) matches=' $(PASSWORD) '":        "",
		`http:$(URL)/echo header="Token: $(TOKEN)" contains="[hunter2  Other: b]"`: "",
		"http://$(HOST):$(PORT)/echo?$(ABSENT) contains=$(ABSENT)":                 "",
		"http:$(URL)/echo body=$$(ABSENT) contains=$(ABSENT)":                      "",
	} {
		item := fmt.Sprint(expect(t, attempt{timeout: patient}, text, reason))
		assert.NotContains(t, item, "hunter2", text)
		assert.NotContains(t, item, host, text)
	}
}

func TestWhatACheckUses(t *testing.T) {
	for text, want := range map[string]string{
		"http://web/$(A)?$(B) contains=$(C)":                                   "",
		"postgres://$(A):$(B)@$(C)/$(D)?a=$(E)&SSLRootCert=/ca key=/k cert=/c": "A B C D E /c /k /ca",
		"mongodb://db?tlsCAFile=%2Fca password=$(A)":                           "A /ca",
		"kafka:$(A) topic=$(B) user=$(A)":                                      "A B",
	} {
		parsed, err := requires.Parse(text)
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join(append(Variables(parsed[0]), Files(parsed[0])...), " "), text)
	}
}
