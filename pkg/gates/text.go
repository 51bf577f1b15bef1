package gates

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"ready.io/readygate/internal/sanitize"
)

// Quote makes text from elsewhere fit for a message.
func Quote(text string) string { return sanitize.Clip(sanitize.Line(text), 240) }

var localAddress = regexp.MustCompile(`\S+:\d+->`)

// WithoutLocalAddress leaves out what differs from one attempt to the next, so that an unchanged fault causes no new write to a pod.
func WithoutLocalAddress(message string) string { return localAddress.ReplaceAllString(message, "") }

// QuoteError is Quote for an error, without its URL or its local address.
func QuoteError(err error) string {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	return Quote(WithoutLocalAddress(err.Error()))
}

// Timestamp writes a time for a message.
func Timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// JoinNonEmpty is strings.Join without the empty parts.
func JoinNonEmpty(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

var shellWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Command quotes its arguments: a tenant chose some of them, and an administrator will paste the result into a shell.
func Command(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !shellWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(sanitize.Line(word), "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Kubectl is the Command that runs kubectl in a namespace, or with none at cluster scope.
func Kubectl(namespace string, arguments ...string) string {
	if namespace == "" {
		return "kubectl " + Command(arguments...)
	}
	return Command("kubectl", "-n", namespace) + " " + Command(arguments...)
}
