package applied

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// difference is a field of the manifest that the live object does not have as written.
type difference struct {
	path       path
	want, have any
	// doubt says why nothing can tell whether the field was applied.
	doubt string
}

// diff finds what want sets and have lacks. A field or an item that only have sets is no difference.
func diff(at path, want, have any) []difference {
	var found []difference
	switch want := want.(type) {
	case nil:
		return nil
	case object:
		for field, value := range want {
			found = append(found, diff(append(at, step{field: field}), value, as[object](have)[field])...)
		}
		return found
	case []any:
		if hasUniqueNames(want) && hasUniqueNames(as[[]any](have)) {
			for _, item := range want {
				named := step{name: nameOf(item)}
				if liveItem := named.in(have); liveItem != nil {
					found = append(found, diff(append(at, named), item, liveItem)...)
				} else {
					found = append(found, difference{path: slices.Concat(at, path{named}), want: item})
				}
			}
			return found
		}
		if hasItems(at, want, as[[]any](have)) {
			return nil
		}
	default:
		if want == have || isSameQuantity(at, want, have) {
			return nil
		}
	}
	return []difference{{path: slices.Clone(at), want: want, have: have}}
}

func hasUniqueNames(items []any) bool {
	seen := map[string]bool{"": true}
	for _, item := range items {
		if seen[nameOf(item)] {
			return false
		}
		seen[nameOf(item)] = true
	}
	return true
}

// hasItems looks for objects in any order and among others. Plain values, such as args, must be just those given.
func hasItems(at path, want, have []any) bool {
	if len(want) > 0 && as[object](want[0]) == nil {
		return slices.EqualFunc(want, have, func(a, b any) bool { return contains(at, a, b) })
	}
	for _, item := range want {
		if !slices.ContainsFunc(have, func(candidate any) bool { return contains(at, item, candidate) }) {
			return false
		}
	}
	return true
}

func contains(at path, want, have any) bool {
	return !slices.ContainsFunc(diff(at, want, have), func(d difference) bool { return !d.isOmittedZero() })
}

// isOmittedZero says whether the API server may have left the value out just because it is false, 0 or empty.
func (d difference) isOmittedZero() bool {
	return d.have == nil && (d.want == false || d.want == int64(0) || d.want == "")
}

// hugeExponent finds a quantity such as 1e999999999, which would take minutes to write out.
var hugeExponent = regexp.MustCompile(`[eE][-+]?\d{3}`)

// isSameQuantity looks only where quantities are usual, since elsewhere 1.0 is not 1.
func isSameQuantity(at path, want, have any) bool {
	if !slices.Contains([]string{"limits", "requests", "hard", "capacity"}, at.parent().last()) || hugeExponent.MatchString(fmt.Sprint(want)) {
		return false
	}
	quantity, err := resource.ParseQuantity(fmt.Sprint(want))
	return err == nil && quantity.String() == have
}

func (d difference) isImage() bool {
	return d.path[0].field == "spec" && d.path.last() == "image" && as[string](d.want) != "" && as[string](d.have) != ""
}

// isOtherImageVersion says whether two images differ in a way that neither a mirror nor a pinned digest explains.
func (d difference) isOtherImageVersion() bool {
	if !d.isImage() {
		return false
	}
	wantName, wantTag, wantDigest := splitImage(as[string](d.want))
	haveName, haveTag, haveDigest := splitImage(as[string](d.have))
	if wantDigest != "" && haveDigest != "" {
		return wantDigest != haveDigest
	}
	return wantName == haveName && wantTag != "" && haveTag != "" && wantTag != haveTag
}

// splitImage drops the registry and the folders, which a mirror replaces.
func splitImage(image string) (name, tag, digest string) {
	image, digest, _ = strings.Cut(image, "@")
	name, tag, _ = strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return name, tag, digest
}
