package requires

import "strings"

const (
	digits       = "0123456789"
	lowerCase    = "abcdefghijklmnopqrstuvwxyz"
	alphanumeric = digits + lowerCase + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	labelChars   = alphanumeric + "-_./=!,"
	// selectorChars adds what set-based selectors need.
	selectorChars = labelChars + " ()<>"

	maxLabel = 63
	maxName  = 253
)

// only reports whether s is not empty and has no character outside allowed.
func only(s, allowed string) bool { return s != "" && strings.Trim(s, allowed) == "" }

// isLabel reports whether s is a lower-case DNS label, as namespaces and Service names are.
func isLabel(s string) bool { return len(s) <= maxLabel && isSubdomain(s) && !strings.Contains(s, ".") }

func isSubdomain(s string) bool {
	for part := range strings.SplitSeq(s, ".") {
		if !only(part, lowerCase+digits+"-") || strings.Trim(part, "-") != part {
			return false
		}
	}
	return len(s) <= maxName
}

func checkName(what, name string, valid func(string) bool) error {
	if valid(name) {
		return nil
	}
	if name == "" {
		return problem("the " + what + " is empty")
	}
	message := echo(name) + " is not a valid " + what
	if mended := strings.ReplaceAll(strings.ToLower(name), "_", "-"); valid(mended) {
		return problem(message + didYouMean(mended))
	}
	if only(name, lowerCase+digits) || len(name) > maxName {
		return problem(message + "; it is too long")
	}
	return problem(message + `; use lower-case letters, digits and "-", with a letter or digit at each end`)
}
