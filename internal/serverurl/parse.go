package serverurl

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// URL has its parts decoded.
type URL struct {
	Scheme
	User, Password string
	// HasLogin is true if the URL has a user or a password, even an empty one.
	HasLogin bool
	// LoneUser is true for redis://WORD@host, where WORD is the password unless one is given elsewhere.
	LoneUser bool
	// JDBC is true for a Java driver's URL, in which some parameters mean something else.
	JDBC bool
	// Hosts are each HOST:PORT.
	Hosts []string
	// Path has no leading slash.
	Path string
	Parameters
}

// MaxHosts bounds the connections of one attempt.
const MaxHosts = 16

var errEscape = errors.New(`the URL has a bad %-escape; write "%" as %25`)

// Defaults returns what a client takes from its variables and files, given what the URL says.
type Defaults func(known Parameters, scheme Scheme) (Parameters, error)

// Parse reads SCHEME://[USER[:PASSWORD]@]HOST[:PORT][,HOST[:PORT]][/PATH][?PARAMETERS]. defaults may be nil.
func Parse(text string, defaults Defaults) (u URL, err error) {
	p := split(text)
	var known bool
	u.Scheme, known = SchemeNamed(p.scheme)
	if !known {
		return URL{}, errors.New("the URL's scheme is not that of a database or broker that readygate knows")
	}
	u.JDBC = strings.Contains(p.scheme, ":")
	if err := u.decode(p); err != nil {
		return URL{}, err
	}
	if defaults != nil {
		if err := u.fillIn(defaults); err != nil {
			return URL{}, err
		}
	}
	u.User, u.Password = u.Parameter("user", "username"), u.Parameter("password")
	u.HasLogin = u.HasLogin || u.User+u.Password != ""
	u.Path = u.Parameter("dbname")
	u.Hosts, err = u.hosts()
	return u, err
}

// decode turns each part of the URL into a parameter, as libpq does.
func (u *URL) decode(p parts) (err error) {
	rest, fragment, _ := strings.Cut(p.rest, "#")
	path, query, _ := strings.Cut(rest, "?")
	if strings.Contains(path, "@") {
		return errors.New(`the URL has "@" after a "/"; percent-encode the punctuation in its password, or give it as password=`)
	}
	u.Parameters, err = parseQuery(query)
	if err != nil {
		return err
	}
	_, u.HasLogin = u.Parameters["password"]
	u.HasLogin = u.HasLogin || p.userinfo != ""
	user, password, hasPassword := strings.Cut(strings.TrimSuffix(p.userinfo, "@"), ":")
	if u.Protocol == redis.Protocol && user != "" && !hasPassword && u.Parameter("password") == "" {
		user, password, u.LoneUser = "", user, true
	}
	path, master := strings.TrimPrefix(path, "/"), ""
	if u.Sentinel {
		master, path = cutMaster(path, fragment)
	}
	isLibpq := u.Protocol == postgres.Protocol
	if !isLibpq {
		delete(u.Parameters, "hostaddr")
		delete(u.Parameters, "dbname")
		delete(u.Parameters, "port")
	}
	for name, text := range map[string]string{"user": user, "password": password, "dbname": path, "master_name": master} {
		value, err := url.PathUnescape(text)
		if err != nil {
			return errEscape
		}
		u.setPart(name, value)
	}
	if _, port, err := net.SplitHostPort(p.hosts); err == nil && isLibpq && u.Parameter("host") != "" {
		u.setPart("port", port) // it also applies to a host that a parameter names
	}
	u.setPart("host", p.hosts)
	if u.Parameter("host") != "" && u.Parameter("port") != "" {
		u.Parameters["host"] = strings.Join(withPorts(u.Parameter("host"), u.Parameter("port"), true), ",")
	}
	return nil
}

// setPart lets a parameter overrule a part of the URL for libpq, and the part overrule the parameter for other clients.
func (u *URL) setPart(name, value string) {
	if value != "" && (u.Parameters[name] == "" || u.Protocol != postgres.Protocol) {
		u.Parameters[name] = value
	}
}

// cutMaster reads the path of a Sentinel's URL: NAME[/DATABASE], or [DATABASE]#NAME.
func cutMaster(path, fragment string) (master, database string) {
	if _, err := strconv.Atoi(path); err == nil || path == "" {
		return fragment, path
	}
	master, database, _ = strings.Cut(path, "/")
	return master, database
}

func (u *URL) fillIn(defaults Defaults) error {
	more, err := defaults(u.Parameters, u.Scheme)
	for name, value := range more {
		u.Parameters[name] = cmp.Or(u.Parameters[name], value)
	}
	return err
}

func (u URL) hosts() ([]string, error) {
	list := u.Parameter("hostaddr", "host")
	if strings.HasPrefix(list, "/") || strings.HasPrefix(strings.ToUpper(list), "%2F") {
		return nil, errors.New("the URL names a Unix socket, which only the app's own containers can reach; use an exec: check")
	}
	hosts := withPorts(list, cmp.Or(u.Parameter("port"), u.DefaultPort), false)
	for _, address := range hosts {
		host, port, err := net.SplitHostPort(address)
		switch number, bad := strconv.ParseUint(port, 10, 16); {
		case strings.ContainsAny(host, "\r\n"):
			return nil, errors.New("the URL's host has a line break; a Secret that is made with echo needs -n")
		case err != nil || host == "" || strings.ContainsAny(host, " \t=;"):
			return nil, errors.New("the URL has no valid host; write HOST[:PORT], with an IPv6 address in brackets")
		case port == "":
			return nil, errors.New("the URL has no port; write HOST:PORT")
		case bad != nil || number == 0:
			return nil, errors.New("the URL's port is not a number from 1 to 65535; percent-encode any punctuation in a password")
		}
	}
	if len(hosts) > MaxHosts {
		return nil, errors.New("the URL lists more than " + strconv.Itoa(MaxHosts) + " hosts; keep a few of them")
	}
	return hosts, nil
}

// withPorts gives the hosts of a list their ports: one for all, or one each. A host keeps its own unless overrule is set.
func withPorts(hostList, portList string, overrule bool) (addresses []string) {
	ports := strings.Split(portList, ",")
	for i, item := range strings.Split(hostList, ",") {
		host, port, err := net.SplitHostPort(item)
		if err != nil {
			host = strings.TrimSuffix(strings.TrimPrefix(item, "["), "]")
		}
		if _, notIP := netip.ParseAddr(host); notIP != nil && strings.Contains(host, ":") {
			host = ""
		}
		if err != nil || overrule {
			port = ports[min(i, len(ports)-1)]
		}
		addresses = append(addresses, net.JoinHostPort(host, strings.TrimSpace(port)))
	}
	return addresses
}
