package requires

import (
	"regexp"
	"slices"
	"strings"

	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/internal/variable"
)

// A secret may go by any name, so a header or a parameter is hidden unless it is known to be harmless.
var (
	plainHeaders    = []string{"host", "accept", "content-type"}
	plainParameters = strings.Fields(`host hostaddr port user username dbname db schema currentschema search_path application_name charset
		target_session_attrs targetservertype channel_binding sslmode ssl-mode tls ssl_cert_reqs sslrootcert sslcert tlscafile passfile
		authsource authmechanism replicaset readpreference master_name format timeout wait_for_status exclude`)
	// A switch or a small number is too short to be a secret, and a short word with no value is a flag, as in ?verbose.
	plainValue = regexp.MustCompile(`(?i)^(true|false|\d{0,3})$`)
	plainFlag  = regexp.MustCompile(`^([a-z_-]{0,12}|\d{0,3})$`)
	authScheme = regexp.MustCompile(`(?i)^(bearer|basic|token|apikey) `)
	// secretWord finds one in a command, as in --password=… or "Authorization: Bearer …".
	secretWord = regexp.MustCompile(`(?i)((?:password|passwd|pwd|secret|token|api[-_]?key)=|authorization: (?:\w+ )?)(\S+)`)
	secretFlag = regexp.MustCompile(`(?i)^--?(password|pass|token|secret|api-key)$`)
)

// HasSecrets reports whether the request has a body, or a header that may hold credentials.
func (o HTTPOptions) HasSecrets() bool {
	return o.Body != "" || slices.ContainsFunc(o.Headers, func(header string) bool { return !isPlainHeader(header) })
}

func isPlainHeader(header string) bool {
	name, _, _ := strings.Cut(header, ": ")
	return slices.Contains(plainHeaders, strings.ToLower(name))
}

func isWrittenOut(value string) bool { return value != "" && !variable.Is(value) }

func hide(value string) string {
	if isWrittenOut(value) {
		return sanitize.Hidden
	}
	return value
}

func (r Requirement) hasSecretOption() bool {
	return isWrittenOut(r.Login.Password) || isWrittenOut(r.HTTP.Body) || !slices.Equal(hideHeaders(r.HTTP.Headers), r.HTTP.Headers)
}

// withoutSecrets hides what is written out in the options and the parameters. sanitize.Redact sees to the URL's user part.
func (r Requirement) withoutSecrets() Requirement {
	if (r.Kind == HTTP || r.Kind == HTTPS) && r.Login.Password+r.Login.PasswordFile == "" {
		r.Login.User = hide(r.Login.User) // a user with no password is usually a token
	}
	r.Login.Password, r.HTTP.Body = hide(r.Login.Password), hide(r.HTTP.Body)
	r.HTTP.Headers, r.Exec.Command = hideHeaders(r.HTTP.Headers), hideWords(r.Exec.Command)
	if r.Kind.TakesURL() {
		r.Address = hideParameters(r.Address)
	}
	return r
}

func hideHeaders(headers []string) []string {
	shown := slices.Clone(headers)
	for i, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if !isPlainHeader(header) && isWrittenOut(authScheme.ReplaceAllString(value, "")) {
			shown[i] = name + ": " + sanitize.Hidden
		}
	}
	return shown
}

func hideWords(command []string) []string {
	shown := slices.Clone(command)
	for i, word := range command {
		shown[i] = secretWord.ReplaceAllStringFunc(word, func(match string) string {
			parts := secretWord.FindStringSubmatch(match)
			return parts[1] + hide(parts[2])
		})
		if i > 0 && secretFlag.MatchString(command[i-1]) {
			shown[i] = hide(word)
		}
	}
	return shown
}

// hideParameters treats a fragment as one more parameter.
func hideParameters(address string) string {
	start := strings.IndexAny(address, "?#")
	if start < 0 {
		return address
	}
	parameters := strings.Split(address[start+1:], "&")
	for i, parameter := range parameters {
		name, value, hasValue := strings.Cut(parameter, "=")
		isPlain := slices.Contains(plainParameters, strings.ToLower(name)) && !strings.ContainsAny(value, ";#=") ||
			plainValue.MatchString(value) && !secretWord.MatchString(parameter)
		switch {
		case !hasValue && !plainFlag.MatchString(name), strings.Contains(name, "#"), value == "" && !plainFlag.MatchString(name):
			parameters[i] = sanitize.Hidden
		case hasValue && !isPlain:
			parameters[i] = name + "=" + hide(value)
		}
	}
	return address[:start+1] + strings.Join(parameters, "&")
}
