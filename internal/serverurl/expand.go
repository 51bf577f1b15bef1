package serverurl

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"ready.io/readygate/internal/variable"
)

// Expand fills in the variables of SCHEME://… or SCHEME:$(URL). A value stays within the part of the URL where
// its reference is. The path and query of an HTTP URL are left as they are.
func Expand(address string, value func(name string) string) (string, error) {
	scheme, target, _ := strings.Cut(address, ":")
	if name, rest, whole := variable.Cut(target); whole {
		stored := asURL(scheme, strings.TrimSpace(value(name)))
		if rest != "" {
			stored = strings.TrimSuffix(stored, "/")
		}
		return stored + rest, nil
	}
	escaped := func(name string) string { return strings.ReplaceAll(url.QueryEscape(value(name)), "+", "%20") }
	p := split(address)
	p.userinfo = variable.Expand(p.userinfo, escaped)
	p.hosts = variable.Expand(p.hosts, func(name string) string { return strings.Join(strings.Fields(value(name)), "") })
	if scheme != "http" && scheme != "https" {
		p.rest = variable.Expand(p.rest, escaped)
	}
	if strings.ContainsAny(p.hosts, "/?#@") {
		return "", errors.New("a variable that stands for a host holds more than a host; for a whole URL, write " + scheme + ":$(NAME)")
	}
	return p.String(), nil
}

var (
	goMySQL        = regexp.MustCompile(`^(?:([^:]*)(?::(.*))?@)?tcp\(([^)]*)\)(/.*)?$`)
	repeatedScheme = regexp.MustCompile(`,\s*(\w+://)?`)
)

// asURL also takes what apps keep in place of a URL: HOST:PORT, Kafka's list of listeners, and the DSN of Go's MySQL driver.
func asURL(scheme, stored string) string {
	if dsn := goMySQL.FindStringSubmatch(stored); scheme == "mysql" && dsn != nil && !strings.HasPrefix(stored, "mysql://") {
		return "mysql://" + url.UserPassword(dsn[1], dsn[2]).String() + "@" + dsn[3] + dsn[4]
	}
	stored = strings.TrimPrefix(stored, "tcp://")
	if scheme == "kafka" && !strings.Contains(stored, "@") {
		stored = repeatedScheme.ReplaceAllString(stored, ",")
	}
	if !strings.Contains(stored, "://") {
		return scheme + "://" + stored
	}
	return stored
}

// Hosts returns the hosts of a URL as they are written, or the reference that stands for the whole URL.
func Hosts(address string) string {
	_, target, _ := strings.Cut(address, ":")
	if _, rest, whole := variable.Cut(target); whole {
		return strings.TrimSuffix(target, rest)
	}
	return split(address).hosts
}
