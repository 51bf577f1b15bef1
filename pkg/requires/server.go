package requires

import (
	"net"
	"regexp"
	"slices"
	"strings"

	"ready.io/readygate/internal/serverurl"
	"ready.io/readygate/internal/variable"
)

// serverTarget is the URL of a database or broker, or a variable that holds one.
var serverTarget = target{usage: "//HOST[:PORT][/PATH]", shape: wholeURL, literal: true, parse: parseServer, format: formatURL}

var variablePort = regexp.MustCompile(`(:|[?&]port=)\$\([^)]*\)`)

// withStandIns puts a valid host or port where a variable is, so that the rest can be checked.
func withStandIns(text string) string {
	text = variablePort.ReplaceAllStringFunc(text, func(port string) string {
		return variable.Expand(port, func(string) string { return "1" })
	})
	return variable.Expand(text, func(string) string { return "a" })
}

// standInHost leaves it to the pod whether PGHOST, or its like, names a host that the URL lacks.
func standInHost(known serverurl.Parameters, scheme serverurl.Scheme) (serverurl.Parameters, error) {
	if slices.ContainsFunc(scheme.ClientVariables(), func(v serverurl.ClientVariable) bool { return v.Parameter == "host" }) && len(known) > 0 {
		return serverurl.Parameters{"host": "a"}, nil
	}
	return nil, nil
}

func parseServer(r *Requirement, text string) error {
	kind := string(r.Kind)
	r.Address = kind + ":" + text
	if variable.Is(text) {
		return nil
	}
	switch _, isList := portOfHosts(text); {
	case isPortNumber(text):
		return problem("a host is missing" + didYouMean(kind+"://"+kind+":"+text, "tcp:"+kind+":"+text))
	case isList || isHostName(text):
		return problem(`the URL lacks its "//"` + didYouMean(kind+"://"+text))
	}
	if err := checkURLText(r.Kind, text); err != nil {
		return err
	}
	u, err := serverurl.Parse(withStandIns(r.Address), standInHost)
	if err != nil {
		return err
	}
	for _, address := range u.Hosts {
		switch host, _, _ := net.SplitHostPort(address); {
		case isTemplate(host):
			return problem("the URL's host is not valid" + templateAdvice + ", and a variable of the app is written $(NAME)")
		case !isHostName(host) && !isIP(host):
			return problem("the URL has a host that is not a host name or IP address")
		}
	}
	if u.Protocol == string(Redis) && u.Path != "" && !only(u.Path, digits) && !variable.In(text) {
		return problem("the path of a Redis URL is the number of a database, as in redis://cache:6379/0")
	}
	if u.Protocol == string(Kafka) && u.Path != "" {
		return problem("a Kafka URL has no path; name a topic with topic=")
	}
	if slices.ContainsFunc(serverurl.ParametersOf(r.Address).Files(), variable.In) {
		return errVariableInPath
	}
	return checkNotAShellVariable(u.Password)
}

// portOfHosts reads HOST:PORT or a list of them, and returns the first port.
func portOfHosts(text string) (port string, valid bool) {
	for _, address := range slices.Backward(strings.Split(text, ",")) {
		if variable.In(address) || strings.HasPrefix(address, "//") || parseTCP(&Requirement{}, address) != nil {
			return "", false
		}
		_, port, _ = net.SplitHostPort(address)
	}
	return port, true
}

// addressAdvice explains an address that is spelled as a chart's values have it. It returns nil for other text.
func (p *parser) addressAdvice(s scanner, afterSeparator bool) error {
	text := s.url()
	if variable.Is(text) {
		return problem(echo(text) + " needs a kind before it, as in postgres:" + text + " or http:" + text)
	}
	if name, _, isURL := strings.Cut(text, "://"); isURL {
		scheme, known := serverurl.SchemeNamed(name)
		if !known {
			return nil
		}
		advice := "write " + scheme.Protocol + ":// in place of " + name + "://"
		if scheme.Sentinel {
			advice += ", with the Sentinel's port and master=NAME"
		}
		if scheme.TLS {
			advice += ", and add tls=true"
		}
		return problem("this is a driver's own spelling of the URL; " + advice)
	}
	port, isList := portOfHosts(text)
	switch protocol := serverurl.UsuallyOn(port); {
	case !isList:
		return nil
	case afterSeparator && p.previous != nil && string(p.previous.name) == protocol:
		return problem(echo(text) + " is not KIND:TARGET; a URL's hosts are joined by commas, with no space")
	case protocol == "":
		return nil
	case strings.Contains(text, ","):
		return problem(echo(text) + " is not KIND:TARGET" + didYouMean(protocol+"://"+text))
	default:
		return problem(echo(text) + " is not KIND:TARGET" + didYouMean(protocol+"://"+text, "tcp:"+text))
	}
}
