package netcheck

import (
	"net"
	"regexp"
	"slices"
	"strings"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/serverurl"
	"ready.io/readygate/internal/variable"
	"ready.io/readygate/pkg/requires"
)

// Variables lists those that a check reads.
func Variables(r requires.Requirement) (names []string) {
	_, _ = expand(r, func(name string) string {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		return ""
	})
	return names
}

// ClientVariables lists those that a check reads without naming them, as the usual client does. None of them has to be set.
func ClientVariables(r requires.Requirement) []serverurl.ClientVariable {
	scheme, _ := serverurl.SchemeNamed(string(r.Kind))
	return scheme.ClientVariables()
}

// Files lists those that a check reads, as far as its text shows.
func Files(r requires.Requirement) []string {
	files := []string{r.TLS.CAFile, r.TLS.CertFile, r.TLS.KeyFile, r.Login.PasswordFile}
	if r.NeedsDriver() {
		files = append(files, serverurl.ParametersOf(r.Address).Files()...)
	}
	return slices.DeleteFunc(files, func(path string) bool { return path == "" })
}

// expand is the one list of the places where a variable may stand.
func expand(r requires.Requirement, value func(name string) string) (_ requires.Requirement, err error) {
	trimmed := func(name string) string { return strings.TrimSpace(value(name)) }
	if r.Kind.TakesURL() {
		r.Address, err = serverurl.Expand(r.Address, value)
	} else {
		r.Address, r.Name = strings.TrimPrefix(variable.Expand(r.Address, trimmed), "tcp://"), variable.Expand(r.Name, trimmed)
	}
	for _, text := range []*string{&r.Login.User, &r.Login.Password, &r.HTTP.Body, &r.Server.Query, &r.Server.Master, &r.TLS.ServerName} {
		*text = variable.Expand(*text, value)
	}
	for _, list := range []*[]string{&r.HTTP.Headers, &r.Server.Topics, &r.Exec.Command} {
		*list = slices.Clone(*list)
		for i, text := range *list {
			(*list)[i] = variable.Expand(text, value)
		}
	}
	r.HTTP.Matches = variable.Expand(r.HTTP.Matches, func(name string) string { return regexp.QuoteMeta(value(name)) })
	return r, err
}

// resolve returns r with its variables and its password file filled in, or why it cannot be checked.
func resolve(r requires.Requirement, lookUp func(string) (string, bool)) (requires.Requirement, *verdict.Item) {
	var unset, empty []string
	for _, name := range Variables(r) {
		if value, set := lookUp(name); !set {
			unset = append(unset, "$("+name+")")
		} else if value == "" && slices.Contains(mustHaveValues(r), name) {
			empty = append(empty, "$("+name+")")
		}
	}
	if len(unset) > 0 {
		return r, Blocked(reasons.VariableUnset, strings.Join(unset, ", ")+" is not set",
			"In a pod, set it in the app container's env or envFrom, or name another container with container=. For the text itself, write $$(NAME).")
	}
	if len(empty) > 0 {
		return r, Blocked(reasons.VariableUnset, strings.Join(empty, ", ")+" is empty", "Give the variable a value, or take it out of the requirement.")
	}
	resolved, err := expand(r, func(name string) string {
		value, _ := lookUp(name)
		return value
	})
	if err != nil {
		return r, InvalidValue(err.Error())
	}
	if host, _, _ := net.SplitHostPort(resolved.Address); r.Kind == requires.TCP && (host == "" || strings.ContainsAny(host, "/@")) {
		return r, InvalidValue("the address is not HOST:PORT")
	}
	if r.Login.PasswordFile == "" {
		return resolved, nil
	}
	password, b := ReadFile("the password file", r.Login.PasswordFile)
	resolved.Login.Password = strings.TrimRight(string(password), "\r\n") // as images do with POSTGRES_PASSWORD_FILE and the like
	return resolved, b
}

// mustHaveValues lists the variables that could let a check pass by being empty: an empty host is this machine, and an empty user is no login.
func mustHaveValues(r requires.Requirement) []string {
	r.Exec.Command, r.HTTP.Body, r.Login.Password = nil, "", ""
	if r.Kind.TakesURL() {
		r.Address = serverurl.WithoutPassword(r.Address)
	}
	return Variables(r)
}

// InvalidValue is the blocker of a requirement that is not valid once its variables are filled in.
func InvalidValue(problem string) *verdict.Item {
	return Blocked(reasons.InvalidValue, "with its variables filled in, "+problem, "Correct the value of the variable, or the requirement that uses it.")
}

// standIn returns what messages call a server whose address comes from a variable, or "".
func standIn(r requires.Requirement) string {
	hosts := r.Address + r.Name
	if r.Kind.TakesURL() {
		hosts = serverurl.Hosts(r.Address)
	}
	if hosts == "" && r.NeedsDriver() {
		return "the server" // the client's own variables name it
	}
	if !variable.In(hosts) {
		return ""
	}
	return "the server at " + hosts
}
