package serverurl

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Parameters have their names in lower case.
type Parameters map[string]string

// ParametersOf returns those of a URL whose other parts need not be valid yet.
func ParametersOf(text string) Parameters {
	_, query, _ := strings.Cut(text, "?")
	query, _, _ = strings.Cut(query, "#")
	parameters, _ := parseQuery(query) // Parse reports a bad escape
	return parameters
}

func parseQuery(query string) (Parameters, error) {
	parameters := Parameters{}
	for parameter := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		name, badName := url.PathUnescape(name)
		value, badValue := url.PathUnescape(value)
		if badName != nil || badValue != nil {
			return nil, errEscape
		}
		if name != "" {
			parameters[strings.ToLower(name)] = value
		}
	}
	return parameters, nil
}

// Parameter returns the first of these that has a value.
func (p Parameters) Parameter(names ...string) string {
	for _, name := range names {
		if value := p[name]; value != "" {
			return value
		}
	}
	return ""
}

// TLSFiles returns those that the parameters name, in the spelling of any driver.
func (p Parameters) TLSFiles() (ca, cert, key string) {
	ca = p.Parameter("sslrootcert", "ssl-ca", "ssl_ca", "ssl_ca_certs", "tlscafile", "cacertfile")
	if ca == "system" {
		ca = "" // libpq's word for the public roots
	}
	return ca, p.Parameter("sslcert", "ssl-cert", "ssl_cert", "ssl_certfile", "tlscertificatekeyfile", "certfile"),
		p.Parameter("sslkey", "ssl-key", "ssl_key", "ssl_keyfile", "keyfile")
}

// Files returns all that the parameters name.
func (p Parameters) Files() []string {
	ca, cert, key := p.TLSFiles()
	return slices.DeleteFunc([]string{ca, cert, key, p["passfile"], p["servicefile"]}, func(path string) bool { return path == "" })
}

var (
	keyword        = regexp.MustCompile(`(?s)^\s*(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|((?:[^'\s\\]|\\.)(?:[^\s\\]|\\.)*)|$)`)
	keywordEscapes = regexp.MustCompile(`(?s)\\(.)`)
)

// keywordsAsQuery reads libpq's other form, as in: host=db password='a b'.
func keywordsAsQuery(text string) (query string, found bool) {
	var pairs []string
	for strings.TrimSpace(text) != "" {
		match := keyword.FindStringSubmatch(text)
		if match == nil {
			return "", false
		}
		pairs = append(pairs, match[1]+"="+escape(keywordEscapes.ReplaceAllString(match[2]+match[3], "$1")))
		text = text[len(match[0]):]
	}
	return strings.Join(pairs, "&"), len(pairs) > 0
}

func escape(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }
