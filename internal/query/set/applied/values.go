package applied

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

var (
	quantityPath = regexp.MustCompile(`\.(limits|requests|hard|capacity)\.`)
	// hugeExponent finds a quantity such as 1e999999999, which would take minutes to write out.
	hugeExponent = regexp.MustCompile(`[eE][-+]?\d{3}`)
)

// isSameValue knows a normalised quantity, and a tag that a webhook pinned and that may have moved since.
func (c *comparison) isSameValue(path string) bool {
	want, have := fmt.Sprint(c.want[path]), as[string](c.have[path])
	if quantityPath.MatchString(path) && !hugeExponent.MatchString(want) {
		quantity, err := resource.ParseQuantity(want)
		return err == nil && quantity.String() == have
	}
	return c.isImage(path) && strings.HasPrefix(have, want+"@")
}

func (c *comparison) isSecret() bool { return c.want[".kind"] == "Secret" }

func (c *comparison) isImage(path string) bool {
	return strings.HasPrefix(path, ".spec.") && strings.HasSuffix(path, ".image") && as[string](c.want[path]) != "" && as[string](c.have[path]) != ""
}

// isOtherImageVersion says whether two images differ in a way that neither a mirror nor a pinned digest explains.
func (c *comparison) isOtherImageVersion(path string) bool {
	wantName, wantTag, wantDigest := splitImage(as[string](c.want[path]))
	haveName, haveTag, haveDigest := splitImage(as[string](c.have[path]))
	if wantDigest != "" && haveDigest != "" {
		return c.isImage(path) && wantDigest != haveDigest
	}
	return c.isImage(path) && wantName == haveName && wantTag != "" && haveTag != "" && wantTag != haveTag
}

// splitImage drops the registry and the folders, which a mirror replaces.
func splitImage(image string) (name, tag, digest string) {
	image, digest, _ = strings.Cut(image, "@")
	name, tag, _ = strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return name, tag, digest
}

var (
	// generatedPath is where charts put checksums, certificates and the release's revision.
	generatedPath = regexp.MustCompile(`\.annotations\.|\.caBundle$|(?i:revision)(\]\.value)?$`)
	// volatile matches a PEM block, a UUID and a time.
	volatile = regexp.MustCompile(`(?s)-----BEGIN .*?-----END |[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|20\d\d-\d\d-\d\d[T _-][\d:.-]+`)
	// token may be a password, a checksum or base64, unless it is a plainWord.
	token     = regexp.MustCompile(`[A-Za-z0-9+/]{8,}`)
	plainWord = regexp.MustCompile(`^[A-Z]?[a-z]{3,14}\d?$`)
)

// mayBeGenerated says whether helm install and a later helm template may have rendered a field differently.
func (c *comparison) mayBeGenerated(path string) bool {
	if c.have[".metadata.labels.app.kubernetes.io/managed-by"] != "Helm" || c.have[path] == nil || c.isImage(path) {
		return false
	}
	return c.isSecret() && strings.HasPrefix(path, ".data.") || generatedPath.MatchString(path) || masked(c.want[path]) == masked(c.have[path])
}

func masked(value any) string {
	return token.ReplaceAllStringFunc(volatile.ReplaceAllString(fmt.Sprint(value), "?"), func(word string) string {
		if plainWord.MatchString(word) {
			return word
		}
		return strings.Repeat("?", len(word))
	})
}
