package requires

import (
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"ready.io/readygate/internal/variable"
)

const maxURL = 4096

var (
	tcpTarget = target{usage: "HOST:PORT", shape: hostAndPort, parse: parseTCP, format: func(r Requirement) string { return r.Address }}
	dnsTarget = target{usage: "NAME", parse: parseDNS, format: formatNamed}
	urlTarget = target{usage: "//HOST[:PORT][/PATH]", shape: wholeURL, literal: true, parse: parseURL, format: formatURL}
)

func isPortNumber(s string) bool {
	n, err := strconv.ParseUint(s, 10, 16)
	return err == nil && n > 0
}

func isIP(s string) bool {
	addr, err := netip.ParseAddr(s)
	return err == nil && (addr.Zone() == "" || only(addr.Zone(), alphanumeric+"-_."))
}

// isHostName refuses a name of digits and dots, which is a mistyped address.
func isHostName(s string) bool {
	for label := range strings.SplitSeq(strings.TrimSuffix(s, "."), ".") {
		if !only(label, alphanumeric+"-_") || len(label) > maxLabel || strings.Trim(label, "-") != label {
			return false
		}
	}
	return len(s) <= maxName && !only(s, digits+".")
}

func parseTCP(r *Requirement, text string) error {
	if address, found := strings.CutPrefix(text, "//"); found {
		text = strings.TrimSuffix(address, "/")
	}
	if variable.Is(text) {
		r.Address = text
		return nil
	}
	if variable.In(text) {
		r.Address = text
		if standIn := withStandIns(text); variable.In(standIn) || parseTCP(&Requirement{}, standIn) != nil {
			return problem(echo(text) + " is not HOST:PORT, as in tcp:$(DB_HOST):5432")
		}
		return nil
	}
	host, port, err := net.SplitHostPort(text)
	switch {
	case err != nil && strings.Count(text, ":") > 1 && only(text, digits+"abcdefABCDEF:."):
		return problem("an IPv6 address needs brackets and a port, as in tcp:[2001:db8::1]:5432")
	case err != nil:
		return problem(echo(text) + " is not HOST:PORT, as in tcp:db:5432")
	case !isPortNumber(port):
		return problem("the port of " + echo(text) + " is not a number from 1 to 65535")
	case isIP(host):
	case isHostName(host):
		host = strings.ToLower(host)
	default:
		if namespace, name, found := strings.Cut(host, "/"); found && isLabel(namespace) && isLabel(name) {
			return problem(echo(host) + " is not a host name" + didYouMean("tcp:"+name+"."+namespace+":"+port))
		}
		return problem(echo(host) + " is not a host name or IP address")
	}
	r.Address = net.JoinHostPort(host, strings.TrimLeft(port, "0"))
	return nil
}

func parseDNS(r *Requirement, text string) error {
	switch {
	case variable.In(text) && isHostName(withStandIns(text)):
		r.Name = text
		return nil
	case isIP(text):
		return problem("an IP address needs no look-up, so this would pass at once; use tcp:ADDRESS:PORT")
	case isHostName(text):
		r.Name = strings.ToLower(text)
		return nil
	case parseTCP(&Requirement{}, text) == nil:
		return problem("a DNS name has no port" + didYouMean("tcp:"+text))
	}
	return problem(echo(text) + " is not a DNS name, as in dns:db.data.svc")
}

func checkURLText(kind Kind, text string) error {
	if !strings.HasPrefix(text, "//") || strings.ContainsFunc(text, isSpace) || strings.TrimRightFunc(text, isSeparator) != text {
		return problem("this is not a URL; write " + string(kind) + "://HOST[:PORT][/PATH], with no quotes and the scheme only once, or " + string(kind) + ":$(VARIABLE)")
	}
	if len(text) > maxURL {
		return problem("the URL is longer than " + strconv.Itoa(maxURL) + " bytes")
	}
	return nil
}

// parseURL never echoes its input: in a URL that does not parse, any part may be the password.
func parseURL(r *Requirement, text string) error {
	usage := "write " + string(r.Kind) + "://HOST[:PORT][/PATH]"
	r.Address = string(r.Kind) + ":" + text
	if _, path, whole := variable.Cut(text); whole && (path == "" || path[0] == '/') {
		text = "//a" + path
	}
	if err := checkURLText(r.Kind, text); err != nil {
		return err
	}
	authority, _, _ := strings.Cut(text[len("//"):], "/")
	u, err := url.Parse(string(r.Kind) + "://" + withStandIns(authority) + text[len("//")+len(authority):])
	if err == nil && isURLHost(u) && (isPortNumber(u.Port()) || u.Port() == "" && !strings.HasSuffix(u.Host, ":")) {
		return nil
	}
	switch {
	case strings.ContainsFunc(authority, isSeparator):
		return problem("the URL's host runs into what follows; to see what is wrong with that, put a space after the comma")
	case isTemplate(withStandIns(authority)) && !strings.Contains(text, "@"):
		return problem("the URL's host is not valid" + templateAdvice)
	case err == nil && !isURLHost(u):
		return problem("the URL has no valid host; " + usage + ", with an IPv6 address in brackets")
	case err == nil:
		return problem("the URL's port is not a number from 1 to 65535")
	}
	return problem("the URL has a bad host, port or %-escape; " + usage + `, and percent-encode "%" and any punctuation in a password`)
}

func isURLHost(u *url.URL) bool {
	host := u.Hostname()
	return isHostName(host) || isIP(host) && strings.Contains(host, ":") == strings.HasPrefix(u.Host, "[")
}

func formatURL(r Requirement) string {
	return strings.TrimPrefix(r.Address, string(r.Kind)+":")
}
