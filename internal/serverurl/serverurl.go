// Package serverurl reads the URLs of databases and brokers as apps store them. Unlike net/url it
// takes lists of hosts. Its errors quote nothing, since any part of a bad URL may be a password.
package serverurl

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// Scheme is what the start of a URL says.
type Scheme struct {
	// Protocol is the kind of requirement that speaks it without TLS.
	Protocol    string
	DefaultPort string
	TLS         bool
	// SRV means that DNS lists the hosts.
	SRV bool
}

var (
	postgres = Scheme{Protocol: "postgres", DefaultPort: "5432"}
	mysql    = Scheme{Protocol: "mysql", DefaultPort: "3306"}
	redis    = Scheme{Protocol: "redis", DefaultPort: "6379"}
	mongodb  = Scheme{Protocol: "mongodb", DefaultPort: "27017"}
	amqp     = Scheme{Protocol: "amqp", DefaultPort: "5672"}
	kafka    = Scheme{Protocol: "kafka", DefaultPort: "9092"}

	schemes = map[string]Scheme{
		"postgres": postgres, "postgresql": postgres, "postgis": postgres,
		"mysql": mysql, "mysql2": mysql, "mariadb": mysql,
		"redis": redis, "valkey": redis, "rediss": redis.secure(), "valkeys": redis.secure(),
		"mongodb": mongodb, "mongodb+srv": {Protocol: "mongodb", DefaultPort: mongodb.DefaultPort, TLS: true, SRV: true},
		"amqp": amqp, "pyamqp": amqp, "amqps": {Protocol: "amqp", DefaultPort: "5671", TLS: true},
		"kafka": kafka, "plaintext": kafka, "sasl_plaintext": kafka, "ssl": kafka.secure(), "sasl_ssl": kafka.secure(),
		"grpc": {Protocol: "grpc"}, "grpcs": {Protocol: "grpc", DefaultPort: "443", TLS: true},
	}
)

func (s Scheme) secure() Scheme {
	s.TLS = true
	return s
}

// SchemeNamed also knows the spellings of JDBC, Celery and SQLAlchemy, such as jdbc:postgresql and mysql+pymysql.
func SchemeNamed(name string) (Scheme, bool) {
	name = strings.ToLower(name)
	for _, prefix := range []string{"jdbc:", "r2dbc:", "db+"} {
		name = strings.TrimPrefix(name, prefix)
	}
	if s, known := schemes[name]; known {
		return s, true
	}
	name, variant, _ := strings.Cut(name, "+")
	s, known := schemes[name]
	// These are not a driver's name: they change what the URL means.
	return s, known && variant != "sentinel" && variant != "socket" && variant != "unix" && variant != "srv" && variant != "ssl"
}

// UsuallyOn names the protocol whose default port this is, or "".
func UsuallyOn(port string) string {
	for _, s := range []Scheme{postgres, mysql, redis, mongodb, amqp, kafka} {
		if s.DefaultPort == port {
			return s.Protocol
		}
	}
	return ""
}

// URL has its parts decoded.
type URL struct {
	Scheme
	User, Password string
	// Hosts are each HOST:PORT.
	Hosts []string
	// Path has no leading slash.
	Path string
	// Parameters have their names in lower case.
	Parameters map[string]string
}

// MaxHosts bounds the connections of one attempt.
const MaxHosts = 16

var errEscape = errors.New(`the URL has a bad %-escape; write "%" as %25`)

// Parse reads SCHEME://[USER[:PASSWORD]@]HOST[:PORT][,HOST[:PORT]][/PATH][?PARAMETERS].
func Parse(text string) (u URL, err error) {
	parts := split(text)
	var known bool
	u.Scheme, known = SchemeNamed(parts.scheme)
	if !known {
		return URL{}, errors.New("the URL's scheme is not that of a database or broker that readygate knows")
	}
	u.Hosts, err = u.hosts(parts.hosts)
	if err != nil {
		return URL{}, err
	}
	user, password, _ := strings.Cut(strings.TrimSuffix(parts.userinfo, "@"), ":")
	rest, _, _ := strings.Cut(parts.rest, "#")
	path, query, _ := strings.Cut(rest, "?")
	if strings.Contains(path, "@") {
		return URL{}, errors.New(`the URL has "@" after a "/"; percent-encode the punctuation in its password, or give it as password=`)
	}
	decode := func(s string) string {
		decoded, bad := url.PathUnescape(s)
		if bad != nil {
			err = errEscape
		}
		return decoded
	}
	u.Path, u.Parameters = decode(strings.TrimPrefix(path, "/")), map[string]string{}
	for parameter := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(parameter, "="); name != "" {
			u.Parameters[strings.ToLower(decode(name))] = decode(value)
		}
	}
	u.User, u.Password = cmp.Or(decode(user), u.Parameter("user", "username")), cmp.Or(decode(password), u.Parameter("password"))
	if err != nil {
		return URL{}, err
	}
	return u, nil
}

func (s Scheme) hosts(list string) (hosts []string, err error) {
	for item := range strings.SplitSeq(list, ",") {
		host, port, err := net.SplitHostPort(item)
		if err != nil {
			host, port, err = net.SplitHostPort(item + ":" + s.DefaultPort)
		}
		switch number, bad := strconv.ParseUint(port, 10, 16); {
		case err != nil || host == "" || strings.ContainsAny(host, " \t\r\n=;"):
			return nil, errors.New("the URL has no valid host; write HOST[:PORT], with an IPv6 address in brackets")
		case port == "":
			return nil, errors.New("the URL has no port; write HOST:PORT")
		case bad != nil || number == 0:
			return nil, errors.New("the URL's port is not a number from 1 to 65535; percent-encode any punctuation in a password")
		}
		hosts = append(hosts, net.JoinHostPort(host, port))
	}
	if len(hosts) > MaxHosts {
		return nil, errors.New("the URL lists more than " + strconv.Itoa(MaxHosts) + " hosts; keep a few of them")
	}
	return hosts, nil
}

// Parameter returns the first of these that has a value.
func (u URL) Parameter(names ...string) string {
	for _, name := range names {
		if value := u.Parameters[name]; value != "" {
			return value
		}
	}
	return ""
}

// Files returns the TLS files that the URL names, in the spelling of any driver.
func (u URL) Files() (ca, cert, key string) {
	ca = u.Parameter("sslrootcert", "ssl-ca", "ssl_ca", "ssl_ca_certs", "tlscafile", "cacertfile")
	if ca == "system" {
		ca = "" // libpq's word for the public roots
	}
	return ca, u.Parameter("sslcert", "ssl-cert", "ssl_cert", "ssl_certfile", "tlscertificatekeyfile", "certfile"),
		u.Parameter("sslkey", "ssl-key", "ssl_key", "ssl_keyfile", "keyfile")
}

// parts are those of any URL, as written. userinfo ends in "@" unless it is empty.
type parts struct{ scheme, userinfo, hosts, rest string }

func split(text string) (p parts) {
	p.scheme, p.hosts, _ = strings.Cut(text, "://")
	if end := strings.IndexAny(p.hosts, "/?#"); end >= 0 {
		p.hosts, p.rest = p.hosts[:end], p.hosts[end:]
	}
	at := strings.LastIndexByte(p.hosts, '@')
	p.userinfo, p.hosts = p.hosts[:at+1], p.hosts[at+1:]
	return p
}

func (p parts) String() string { return p.scheme + "://" + p.userinfo + p.hosts + p.rest }
