package applied

import (
	"fmt"
	"regexp"
	"strings"
)

// mayBeGenerated knows where charts put passwords, certificates, checksums, dates and the release's revision.
// These differ between helm install and a later helm template.
func (c *comparison) mayBeGenerated(d difference) bool {
	if d.have == nil || d.isImage() {
		return false
	}
	isRevision := d.want == "1" && strings.Contains(strings.ToLower(d.path.String()), "revision")
	return isSecret(c.manifest) && d.path[0].field == "data" || d.path.parent().last() == "annotations" ||
		d.path.last() == "caBundle" || isRevision || maskGenerated(d.want) == maskGenerated(d.have)
}

var (
	// volatile matches a PEM block, a UUID and a time.
	volatile = regexp.MustCompile(`(?s)-----BEGIN .*?-----END |[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|20\d\d-\d\d-\d\d[T _-][\d:.-]+`)
	// token may be a password, a checksum or base64, unless it is a plainWord.
	token     = regexp.MustCompile(`[A-Za-z0-9+/]{8,}`)
	plainWord = regexp.MustCompile(`^[A-Z]?[a-z]{3,14}\d?$`)
)

func maskGenerated(value any) string {
	return token.ReplaceAllStringFunc(volatile.ReplaceAllString(fmt.Sprint(value), "?"), func(word string) string {
		if plainWord.MatchString(word) {
			return word
		}
		return strings.Repeat("?", len(word))
	})
}
