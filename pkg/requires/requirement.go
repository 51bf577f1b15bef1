// Package requires turns readygate's annotations, and the arguments of its
// command line, into typed requirements. It needs only the standard library.
package requires

import (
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
	// Version is the version that a CRD must serve.
	Version string
	// Address is HOST:PORT for tcp:, and otherwise the whole URL, or KIND:$(VARIABLE).
	Address string

	// Can lists what an account must be allowed, and In where: "" (its own namespace), a namespace or "*".
	Can []Permission
	In  string

	// WebhookType is "", "mutating" or "validating".
	WebhookType string
	// EndpointsOnly is probe=endpoints.
	EndpointsOnly bool
	// HandshakeOnly is probe=handshake.
	HandshakeOnly bool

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

	// An object: has at most one of Condition (with ConditionStatus, "True" by default), CEL and Exists.
	Condition       string
	ConditionStatus string
	CEL             string
	Exists          bool

	// Status lists the HTTP status codes that pass; empty means any 2xx.
	Status   []int
	Contains string
	Insecure bool

	// IgnoreGeneration is the generation=ignore of object:.
	IgnoreGeneration bool
	// Subject is "user" or "group" if that is what the Name of an rbac: is, and "" for an account.
	Subject string
	// ResourceName is the name= of an rbac:, the one object that Can is about.
	ResourceName string

	// Container is the app container whose variables, files or image a check uses; empty means the default one.
	Container string
	// User and Password take the place of those in the URL.
	User, Password string
	// TLS is tls=true. The files are PEM, and KeyFile is empty if CertFile holds the key too.
	TLS                       bool
	CAFile, CertFile, KeyFile string

	// Method is empty for GET, or for POST if there is a Body. Each of Headers is "NAME: VALUE".
	Method, Body string
	Headers      []string
	// Matches is a regular expression for the answer's body.
	Matches string

	// Query is SQL. Primary is role=primary.
	Query   string
	Primary bool
	// Topics and SASL, the mechanism, are Kafka's.
	Topics []string
	SASL   string

	// Command is the program and the arguments of exec:. AttemptTimeout is zero when unset.
	Command        []string
	AttemptTimeout time.Duration

	// Recursive and Kustomize are the -R and -k of a manifest:.
	Recursive, Kustomize bool

	// Once is once=true, SameImage is image=same, and RefuseIfMissed is on-missed=refuse.
	Once, SameImage, RefuseIfMissed bool
}

// String returns the canonical spelling, on one line, which parses back to r.
// It includes a URL's password: show Redacted to people.
func (r Requirement) String() string {
	text := r.spell()
	if r.Kind.TakesURL() && wouldSplit(text) {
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

// Redacted is String with passwords and the values of headers hidden.
func (r Requirement) Redacted() string {
	return sanitize.Redact(r.withoutSecrets().spell())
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
