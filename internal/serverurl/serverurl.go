// Package serverurl reads the URLs of databases and brokers as apps store them. Unlike net/url it
// takes lists of hosts. Its errors quote nothing, since any part of a bad URL may be a password.
package serverurl

import (
	"slices"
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
	// Sentinel means that the hosts are Redis Sentinels.
	Sentinel bool
}

var (
	postgres = Scheme{Protocol: "postgres", DefaultPort: "5432"}
	mysql    = Scheme{Protocol: "mysql", DefaultPort: "3306"}
	redis    = Scheme{Protocol: "redis", DefaultPort: "6379"}
	sentinel = Scheme{Protocol: "redis", DefaultPort: "26379", Sentinel: true}
	mongodb  = Scheme{Protocol: "mongodb", DefaultPort: "27017"}
	amqp     = Scheme{Protocol: "amqp", DefaultPort: "5672"}
	kafka    = Scheme{Protocol: "kafka", DefaultPort: "9092"}

	schemes = map[string]Scheme{
		"postgres": postgres, "postgresql": postgres, "postgis": postgres,
		"mysql": mysql, "mysql2": mysql, "mariadb": mysql, "trilogy": mysql,
		"redis": redis, "valkey": redis, "rediss": redis.secure(), "valkeys": redis.secure(),
		"sentinel": sentinel, "redis+sentinel": sentinel, "redis-sentinel": sentinel, "rediss+sentinel": sentinel.secure(), "rediss-sentinel": sentinel.secure(),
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
	for _, prefix := range []string{"jdbc:", "r2dbc:", "db+", "pool:", "proxy:", "aws-wrapper:", "p6spy:", "otel:"} {
		name = strings.TrimPrefix(name, prefix)
	}
	name, mode, hasMode := strings.Cut(name, ":")
	if hasMode && !slices.Contains([]string{"aurora", "aws", "replication", "loadbalance", "failover", "sequential"}, mode) {
		return Scheme{}, false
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
