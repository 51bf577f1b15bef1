package sanitize

import (
	"regexp"
	"strings"
)

// Hidden stands in for a secret.
const Hidden = "xxxxx"

// secretParameter finds those whose names say that they are secrets. It spares a reference to a variable.
var secretParameter = regexp.MustCompile(`(?i)([?&][\w.-]*(?:password|passwd|pwd|secret|token|api_?key|signature)=)(?:[^$&\s"']|\$[^(&\s"'])[^&\s"']*`)

// Redact hides the password of every URL in s, in its user part or its query. A user name that stands alone is
// hidden too, because it is usually a token.
func Redact(s string) string {
	parts := strings.Split(s, "://")
	for i := 1; i < len(parts); i++ {
		end := userinfoEnd(parts[i])
		if end < 0 {
			continue
		}
		shown := Hidden
		if user, _, found := strings.Cut(parts[i][:end], ":"); found {
			shown = user + ":" + Hidden
		}
		parts[i] = shown + parts[i][end:]
	}
	if len(parts) == 1 {
		return s
	}
	return secretParameter.ReplaceAllString(strings.Join(parts, "://"), "${1}"+Hidden)
}

// userinfoEnd finds the "@" that ends the credentials in what follows a scheme, or returns -1.
func userinfoEnd(rest string) int {
	word, _, _ := strings.Cut(rest, " ")
	authority := word
	if end := strings.IndexAny(word, "/?#"); end >= 0 {
		authority = word[:end]
	}
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		return at
	}
	// What cannot be a port is the start of a password with an unescaped "/", "?" or "#".
	_, port, found := strings.Cut(authority, ":")
	if found && !strings.HasPrefix(authority, "[") && (port == "" || strings.Trim(port, "0123456789") != "") {
		return strings.LastIndexByte(word, '@')
	}
	return -1
}
