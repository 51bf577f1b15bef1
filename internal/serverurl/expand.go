package serverurl

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strings"

	"ready.io/readygate/internal/variable"
)

// Expand fills in the variables of SCHEME://… or SCHEME:$(URL). A value stays within the part of the URL where
// its reference is. The path and query of an HTTP URL are left as they are. For a database or broker, space around a value stays, as it does for the app's client.
func Expand(address string, value func(name string) string) (string, error) {
	scheme, target, _ := strings.Cut(address, ":")
	isWeb := scheme == "http" || scheme == "https"
	if name, rest, whole := variable.Cut(target); whole {
		stored := value(name)
		if isWeb {
			stored = strings.TrimSpace(stored)
		}
		stored = asURL(scheme, stored)
		if rest != "" {
			stored = strings.TrimSuffix(stored, "/")
		}
		return stored + rest, nil
	}
	escaped := func(name string) string { return escape(value(name)) }
	p := split(address)
	p.userinfo = variable.Expand(p.userinfo, escaped)
	p.hosts = variable.Expand(p.hosts, func(name string) string {
		if isWeb {
			return strings.TrimSpace(value(name))
		}
		return commaAndSpace.ReplaceAllString(value(name), ",")
	})
	if !isWeb {
		p.rest = variable.Expand(p.rest, escaped)
	}
	if strings.ContainsAny(p.hosts, "/?#@") {
		return "", errors.New("a variable that stands for a host holds more than a host; for a whole URL, write " + scheme + ":$(NAME)")
	}
	return p.String(), nil
}

var (
	goMySQL        = regexp.MustCompile(`^(?:([^:]*)(?::(.*))?@)?tcp\(([^)]*)\)(/.*)?$`)
	commaAndSpace  = regexp.MustCompile(`,\s+`)
	repeatedScheme = regexp.MustCompile(`,\s*(\w+://)?`)
)

// asURL also takes what apps keep in place of a URL: HOST:PORT, Kafka's list of listeners, libpq's keywords, and the DSN of Go's MySQL driver.
func asURL(scheme, stored string) string {
	if dsn := goMySQL.FindStringSubmatch(stored); scheme == "mysql" && dsn != nil && !strings.HasPrefix(stored, "mysql://") {
		login := url.UserPassword(dsn[1], dsn[2]).String() + "@"
		return "mysql://" + strings.TrimPrefix(login, ":@") + dsn[3] + dsn[4]
	}
	if query, found := keywordsAsQuery(stored); scheme == "postgres" && found {
		return "postgres://?" + query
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
	p := split(address)
	if named, _ := SchemeNamed(p.scheme); named.Protocol == postgres.Protocol {
		parameters := ParametersOf(address)
		p.hosts = cmp.Or(parameters["hostaddr"], parameters["host"], p.hosts)
		if port := parameters["port"]; port != "" && p.hosts != "" {
			return strings.Join(withPorts(p.hosts, port, true), ",")
		}
	}
	return p.hosts
}

var passwordParameter = regexp.MustCompile(`(?i)([?&]password=)[^&]*`)

// WithoutPassword leaves it out of a URL whose variables are not filled in yet.
func WithoutPassword(address string) string {
	if !strings.Contains(address, "://") {
		return address
	}
	p := split(address)
	user, _, hasPassword := strings.Cut(p.userinfo, ":")
	if hasPassword {
		p.userinfo = user + "@"
	} else if scheme, _ := SchemeNamed(p.scheme); scheme.Protocol == redis.Protocol {
		p.userinfo = ""
	}
	p.rest = passwordParameter.ReplaceAllString(p.rest, "$1")
	return p.String()
}
