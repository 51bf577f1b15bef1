package drivers

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgservicefile"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/internal/serverurl"
	"ready.io/readygate/pkg/requires"
)

// target is a requirement whose options, URL and client's variables are merged.
type target struct {
	requires.Requirement
	protocol protocol
	url      serverurl.URL
	tls      tlsSettings
	network  netcheck.Network
	// identity changes with any value or file that a login depends on.
	identity string
}

func newTarget(r requires.Requirement, network netcheck.Network) (t *target, b *verdict.Item) {
	written, _ := serverurl.SchemeNamed(string(r.Kind))
	u, err := serverurl.Parse(r.Address, clientDefaults(network))
	if err != nil {
		return nil, netcheck.InvalidValue(err.Error())
	}
	if u.Protocol != written.Protocol {
		return nil, netcheck.InvalidValue("the URL is for " + u.Protocol + ", not " + written.Protocol)
	}
	u.TLS = u.TLS || written.TLS
	if u.LoneUser && network.GivesPassword() {
		u.User, u.Password = u.Password, ""
	}
	r.Login.User, r.Login.Password = cmp.Or(r.Login.User, u.User), cmp.Or(r.Login.Password, u.Password)
	t = &target{Requirement: r, protocol: protocols[requires.Kind(u.Protocol)], url: u, network: network}
	t.tls, b = newTLSSettings(r, u, t.protocol.prefersTLS)

	t.identity = fmt.Sprintf("%#v %#v", r, u.Parameters)
	for _, path := range append(u.Files(), r.TLS.CAFile, r.TLS.CertFile, r.TLS.KeyFile) {
		content, _ := netcheck.ReadFile("", path) // what needs the file reports its absence
		t.identity += string(content)
	}
	return t, b
}

// clientDefaults reads what the usual client does. pgconn could read libpq's variables itself, but only from this process's environment.
func clientDefaults(network netcheck.Network) serverurl.Defaults {
	return func(known serverurl.Parameters, scheme serverurl.Scheme) (serverurl.Parameters, error) {
		defaults := serverurl.Parameters{}
		for _, v := range scheme.ClientVariables() {
			value, _ := network.LookUp(v.Name)
			defaults[v.Parameter] = cmp.Or(defaults[v.Parameter], value)
		}
		var err error
		if service := cmp.Or(known["service"], defaults["service"]); service != "" && scheme.Protocol == string(requires.Postgres) {
			err = addPostgresService(defaults, service, cmp.Or(known["servicefile"], defaults["servicefile"]))
		}
		if known.Parameter(tlsModeParameters...) != "" {
			delete(defaults, "sslmode") // the URL's own word counts, in any spelling
		}
		return defaults, err
	}
}

func addPostgresService(defaults serverurl.Parameters, name, path string) error {
	home, _ := os.UserHomeDir() // without one, the file is not found
	content, _ := netcheck.ReadFile("", cmp.Or(path, filepath.Join(home, ".pg_service.conf")))
	file, err := pgservicefile.ParseServicefile(strings.NewReader(string(content)))
	if err != nil {
		return errors.New("the PostgreSQL service file is not valid")
	}
	service, err := file.GetService(name)
	if err != nil {
		return errors.New("the PostgreSQL service is in no file that can be read here; mount the file, and name it in PGSERVICEFILE")
	}
	for parameter, value := range service.Settings {
		defaults[parameter] = value
	}
	return nil
}

func (t *target) hasCredentials() bool { return t.Login.User != "" || t.Login.Password != "" }

// anonymous is true if no login is asked for. A password that came out empty still asks for one.
func (t *target) anonymous() bool {
	return !t.hasCredentials() && !t.url.HasLogin && !t.network.GivesPassword() && !t.HTTP.HasSecrets()
}

// needsSession is true if a server that merely asks for a login has not shown enough.
func (t *target) needsSession() bool {
	return !t.anonymous() || t.Server.Query != "" || t.Server.Primary
}

// says reports whether the URL turns on one of these switches.
func (t *target) says(names ...string) bool {
	value := t.url.Parameter(names...)
	return value == "1" || strings.EqualFold(value, "true")
}
