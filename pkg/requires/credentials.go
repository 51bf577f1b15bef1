package requires

import (
	"regexp"

	"ready.io/readygate/internal/variable"
)

const errAfterSecret = problem("this is not an option or a requirement, and is not shown because it may be part of a password; a value with spaces needs quotes")

var (
	userOption         = textOption("user", "NAME", func(r *Requirement) *string { return &r.Login.User }, checkNotAShellVariable)
	passwordOption     = textOption("password", "$(VARIABLE)", func(r *Requirement) *string { return &r.Login.Password }, checkNotAShellVariable)
	passwordFileOption = pathOption("password-file", func(r *Requirement) *string { return &r.Login.PasswordFile })
	serverNameOption   = option{name: "server-name", usage: "NAME", set: setServerName,
		format: func(r *Requirement) []string { return when(r.TLS.ServerName != "", r.TLS.ServerName) }}
	caOption        = pathOption("ca", func(r *Requirement) *string { return &r.TLS.CAFile })
	certOption      = pathOption("cert", func(r *Requirement) *string { return &r.TLS.CertFile })
	keyFileOption   = pathOption("key", func(r *Requirement) *string { return &r.TLS.KeyFile })
	tlsOption       = toggle("tls", func(r *Requirement) *bool { return &r.TLS.Enabled }, "true", "false")
	saslOption      = choice("sasl", func(r *Requirement) *string { return &r.Server.SASL }, "", "plain", "scram-sha-256", "scram-sha-512")
	containerOption = option{name: "container", usage: "NAME",
		set: func(r *Requirement, value string) error {
			r.Container = value
			return checkName("container name", value, isLabel)
		},
		format: func(r *Requirement) []string { return when(r.Container != "", r.Container) }}
)

// serverOptions are those of a database or broker: its own, and then those that all of them have.
func serverOptions(own ...option) options {
	return append(own, tlsOption, insecureOption, caOption, certOption, keyFileOption, serverNameOption, attemptTimeoutOption, containerOption)
}

// textOption stores its value as it is, if check allows it.
func textOption(name, usage string, field func(*Requirement) *string, check func(string) error) option {
	return option{
		name: name, usage: usage, shape: freeText,
		set: func(r *Requirement, value string) error {
			*field(r) = value
			return check(value)
		},
		format: func(r *Requirement) []string { return when(*field(r) != "", quoteUnlessVariable(*field(r))) },
	}
}

func quoteUnlessVariable(value string) string {
	if variable.Is(value) {
		return value
	}
	return quoteIfNeeded(value)
}

const errVariableInPath = problem("a path cannot hold a variable, since its volume is chosen when the pod is created; write the path out")

func pathOption(name string, field func(*Requirement) *string) option {
	o := textOption(name, "PATH", field, func(path string) error {
		if variable.In(path) {
			return errVariableInPath
		}
		return nil
	})
	o.shape = oneToken
	return o
}

var shellVariable = regexp.MustCompile(`\$\{\w+\}|(^|[\s=])\$[A-Z][A-Z0-9]*(_[A-Z0-9]+)+$|^\$[A-Z]{2,}$`)

// checkNotAShellVariable quotes nothing: the value may be a password after all.
func checkNotAShellVariable(value string) error {
	if shellVariable.MatchString(value) {
		return problem("no shell reads this, so $NAME and ${NAME} would be sent as they are; write a variable as $(NAME)")
	}
	return nil
}

func setServerName(r *Requirement, value string) error {
	r.TLS.ServerName = value
	if !isHostName(withStandIns(value)) && !isIP(value) {
		return problem(echo(value) + " is not a host name or IP address")
	}
	return nil
}

func checkCredentials(r Requirement) error {
	if r.TLS.KeyFile != "" && r.TLS.CertFile == "" {
		return problem("key= is the key of a client certificate; add cert=PATH")
	}
	if r.Login.Password != "" && r.Login.PasswordFile != "" {
		return problem("password= and password-file= each give the password; keep one")
	}
	return nil
}
