// Package requires turns readygate's annotations, and the arguments of its
// command line, into typed requirements. It needs only the standard library.
package requires

import (
	"slices"
	"strings"
	"time"

	"ready.io/readygate/internal/sanitize"
)

// Permission is the value of one can= option.
type Permission struct {
	Verbs []string
	// Resource is RESOURCE[.GROUP] as typed.
	Resource    string
	Subresource string
}

// Requirement is one thing to wait for. Fields that its kind does not use are zero.
type Requirement struct {
	Kind Kind
	// Namespace is the NS/ of the target, or the in= of a selector. Empty means the waiter's own.
	Namespace string
	// Name is that of an object, account, CRD, webhook or release, a DNS name, or a path. It may be [Every].
	Name string
	// Selector narrows the Name [Every]. For pod: and job: it may also take the place of Name.
	Selector string
	// Resource is the RESOURCE[.GROUP] of object: and absent:.
	Resource string
	// Version is the version that a CRD must serve, or the chart or app version of a Helm release.
	Version string
	// Address is HOST:PORT for tcp:, and otherwise the whole URL, or KIND:$(VARIABLE).
	Address string

	// Min is zero when unset. All is min=all.
	Min int
	All bool
	// Port is the number or name of a Service's port.
	Port string
	// SameNode is node=same.
	SameNode bool
	// OnFailure is "wait", "fail", "start", or "" for the default: to fail for namespace:, helm: and manifest:, and else to wait.
	OnFailure string
	// Keys must be non-empty in a ConfigMap or Secret.
	Keys []string
	// Container is the app container whose variables, files or image a check uses; empty means the default one.
	Container string
	// Once is once=true, and SameImage is image=same.
	Once, SameImage bool
	// AttemptTimeout bounds one attempt at a check in the pod. It is zero when unset.
	AttemptTimeout time.Duration

	RBAC     RBACOptions
	Webhook  WebhookOptions
	Test     Test
	HTTP     HTTPOptions
	Login    Login
	TLS      TLSOptions
	Server   ServerOptions
	Exec     ExecOptions
	Manifest ManifestOptions
}

// RBACOptions are the options of rbac:.
type RBACOptions struct {
	// Can lists what an account must be allowed, and In where: "" (its own namespace), a namespace or "*".
	Can []Permission
	In  string
	// Subject is "user" or "group" if that is what the requirement's Name is, and "" for an account.
	Subject string
	// ResourceName is name=, the one object that Can is about.
	ResourceName string
}

// WebhookOptions are the options of webhook:, and the probe= of crd:.
type WebhookOptions struct {
	// Type is "", "mutating" or "validating".
	Type string
	// EndpointsOnly is probe=endpoints, HandshakeOnly is probe=handshake, and RefuseIfMissed is on-missed=refuse.
	EndpointsOnly, HandshakeOnly, RefuseIfMissed bool
}

// Test is what object: asks of its target: at most one of Condition, CEL and Exists.
type Test struct {
	// ConditionStatus is "True" unless the requirement says otherwise.
	Condition, ConditionStatus string
	CEL                        string
	Exists                     bool
	// IgnoreGeneration is generation=ignore.
	IgnoreGeneration bool
}

// IsSet reports whether the requirement has a condition=, cel= or exists=.
func (t Test) IsSet() bool { return t.Condition != "" || t.CEL != "" || t.Exists }

// HTTPOptions say what to ask a web server, and what it must answer.
type HTTPOptions struct {
	// Method is empty for GET, or for POST if there is a Body.
	Method, Body string
	// Each of Headers is "NAME: VALUE". gRPC sends them as metadata.
	Headers []string
	// Status lists what passes: codes, classes such as "4xx", or "any". Empty means 2xx.
	Status []string
	// Contains is text, and Matches a regular expression, for the answer's body.
	Contains, Matches string
}

// Login takes the place of the user and password in a URL.
type Login struct {
	User, Password string
	// PasswordFile holds the password, if Password does not.
	PasswordFile string
}

// TLSOptions say how to secure a connection.
type TLSOptions struct {
	// Enabled is tls=true, and Insecure is insecure=true.
	Enabled, Insecure bool
	// The files are PEM. KeyFile is empty if CertFile holds the key too.
	CAFile, CertFile, KeyFile string
	// ServerName is the name that the certificate must have, if that is not the host.
	ServerName string
}

// ServerOptions say what to ask a database or broker.
type ServerOptions struct {
	// Query is SQL. Primary is role=primary.
	Query   string
	Primary bool
	// Topics and SASL, the mechanism, are Kafka's.
	Topics []string
	SASL   string
	// Master is the name under which a Redis Sentinel knows the server to check.
	Master string
}

// ExecOptions describe an exec:.
type ExecOptions struct {
	// Command is the program and its arguments.
	Command []string
}

// ManifestOptions are the -R and -k of a manifest:.
type ManifestOptions struct{ Recursive, Kustomize bool }

// String returns the canonical spelling, on one line, which parses back to r.
// It includes a URL's password: show Redacted to people.
func (r Requirement) String() string {
	text := r.spell()
	if r.Kind.TakesURL() && urlNeedsQuotes(text) {
		return strings.Replace(text, formatURL(r), quote(formatURL(r)), 1)
	}
	return text
}

// spell never puts a URL in quotes, where a password would no longer be recognised.
func (r Requirement) spell() string {
	k := kindNamed(string(r.Kind))
	if k == nil {
		return string(r.Kind) + ":" + r.Name
	}
	text := string(k.name) + ":" + k.target.format(r)
	for _, o := range k.options {
		for _, value := range o.format(&r) {
			text += " " + o.name + "=" + value
		}
	}
	return text
}

// Redacted is String with all that may be a secret hidden.
func (r Requirement) Redacted() string {
	return sanitize.Redact(r.withoutSecrets().spell())
}

// In reports whether the list has a requirement that means the same as r.
func (r Requirement) In(list []Requirement) bool {
	spelled := r.String()
	return slices.ContainsFunc(list, func(other Requirement) bool { return other.String() == spelled })
}

// InPod reports whether the waiter checks r itself, over its own network.
func (r Requirement) InPod() bool {
	k := kindNamed(string(r.Kind))
	return k != nil && k.inPod
}

// NeedsDriver reports whether r is checked with the client library of a database or broker.
func (r Requirement) NeedsDriver() bool {
	k := kindNamed(string(r.Kind))
	return k != nil && k.needsDriver
}

// TakesURL reports whether the kind is written KIND://….
func (kind Kind) TakesURL() bool {
	k := kindNamed(string(kind))
	return k != nil && k.target.shape == wholeURL
}

// quoteIfNeeded leaves bare only what cannot be mistaken for syntax.
func quoteIfNeeded(s string) string {
	if only(s, alphanumeric+"-_./") {
		return s
	}
	return quote(s)
}

// quote has no escapes to use, so text with both quotes becomes adjoining pieces, as in a shell.
func quote(s string) string {
	if strings.Contains(s, `"`) && !strings.Contains(s, "'") {
		return "'" + s + "'"
	}
	var b strings.Builder
	for mark, other := `"`, "'"; ; mark, other = other, mark {
		end := strings.Index(s, mark)
		if end < 0 {
			return b.String() + mark + s + mark
		}
		if end > 0 {
			b.WriteString(mark + s[:end] + mark)
		}
		s = s[end:]
	}
}
