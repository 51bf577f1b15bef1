package gate

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"ready.io/readygate/internal/variable"
	"ready.io/readygate/pkg/requires"
)

// The kubelet replaces $(NAME) in a container's arguments before the gate sees them, so an argument may hold a secret,
// unescaped. Each such value is also among the container's variables, which is how the gate finds it again.

const (
	// minSecret spares values such as "80" and "true", which are in any text.
	minSecret = 6
	// mask stands for a value in an argument that is parsed only for its error.
	mask = "xxxxx"

	spaces     = " \t\r\n"
	separators = spaces + ",;"
)

var (
	encoded       = regexp.MustCompile(`^([\w.~-]|%[[:xdigit:]]{2})+$`)
	lowerCaseWord = regexp.MustCompile(`^[a-z+-]+$`)
)

type envVar struct{ reference, value string }

// environment has the longest value first, so that a URL is found before the password in it.
type environment []envVar

func newEnvironment(entries []string) (env environment) {
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		if reference := "$(" + name + ")"; variable.Is(reference) && strings.TrimSpace(value) != "" {
			env = append(env, envVar{reference, value})
		}
	}
	slices.SortFunc(env, func(a, b envVar) int {
		return cmp.Or(cmp.Compare(len(b.value), len(a.value)), cmp.Compare(a.reference, b.reference))
	})
	return env
}

// parse reads arguments that the kubelet may have expanded. Its error holds no part of a variable's value.
func (env environment) parse(argv []string) (plainArgs, error) {
	argv = slices.Clone(argv)
	for i, arg := range argv {
		argv[i] = env.restore(arg)
	}
	args, err := parsePlainArgs(argv)
	if err != nil {
		return args, env.withoutValues(err, argv)
	}
	return args, nil
}

// restore puts references back where the grammar would misread a value: a whole URL, and a login with punctuation.
// Anywhere else the expanded text means what it says.
func (env environment) restore(arg string) string {
	return env.replace(arg, strings.CutPrefix, func(before string, v envVar, after string) (string, bool) {
		word := lastWord(before)
		return v.reference, isWholeTarget(word, v.value, after) || isLoginOption(word, after) || breaksURL(word, v.value, after)
	})
}

func isWholeTarget(word, value, after string) bool {
	name, isKindAlone := strings.CutSuffix(word, ":")
	if !isKindAlone || strings.HasPrefix(value, "/") || !endsAt(after, separators+"/?") {
		return false
	}
	kind := inPodKind(name)
	return kind.TakesURL() || kind == requires.TCP && strings.Contains(value, "://")
}

func isLoginOption(word, after string) bool {
	return (strings.EqualFold(word, "password=") || strings.EqualFold(word, "user=")) && endsAt(after, spaces)
}

// breaksURL reports whether value is a URL's password, and is not percent-encoded.
func breaksURL(word, value, after string) bool {
	scheme, rest, inURL := strings.Cut(word, "://")
	switch {
	case !inURL || encoded.MatchString(value):
		return false
	case strings.HasPrefix(after, "@"):
		return strings.HasSuffix(rest, ":") || rest == "" && !strings.Contains(value, ":")
	}
	// Only a driver fills in a variable in a URL's query.
	needsDriver := requires.Requirement{Kind: inPodKind(scheme)}.NeedsDriver()
	return needsDriver && strings.HasSuffix(rest, "password=") && endsAt(after, spaces+"&")
}

// inPodKind returns the kind that name spells, if a variable can be its target.
func inPodKind(name string) requires.Kind {
	if !lowerCaseWord.MatchString(strings.ToLower(name)) {
		return ""
	}
	parsed, err := requires.Parse(name + ":$(NAME)")
	if err != nil {
		return ""
	}
	return parsed[0].Kind
}

func lastWord(text string) string   { return text[strings.LastIndexAny(text, separators)+1:] }
func endsAt(text, ends string) bool { return text == "" || strings.ContainsAny(text[:1], ends) }

// shown is r.Redacted, with references in place of any other values, such as a token in a URL's path.
func (env environment) shown(r requires.Requirement) string {
	// Values are hidden first, since Redacted may hide a part of one and leave the rest.
	if hidden, err := requires.Parse(env.hide(r.String())); err == nil && len(hidden) == 1 {
		return hidden[0].Redacted()
	}
	// Not every option or command can hold a reference, so they are left out.
	return requires.Requirement{Kind: r.Kind, Address: env.hide(r.Address)}.Redacted() + " ..."
}

func (env environment) hide(text string) string {
	return env.replace(text, cutRespelled, func(before string, v envVar, after string) (string, bool) {
		return v.reference, mayBeSecret(before, v.value, after)
	})
}

// mayBeSecret leaves out a value that only happens to be in the name of a kind or option, as with PGUSER=postgres.
func mayBeSecret(before, value, after string) bool {
	if len(value) < minSecret {
		return false
	}
	end := strings.IndexAny(after, ":=")
	if end < 0 {
		return true
	}
	name := lastWord(before) + value + after[:end]
	isOption := after[end] == '=' && lowerCaseWord.MatchString(name)
	return !isOption && inPodKind(name) == ""
}

// withoutValues cannot just edit the error, which may quote any piece of a value. It masks the values in the argument
// at fault, and asks the parser again.
func (env environment) withoutValues(err error, argv []string) error {
	at := argumentAtFault(err, argv)
	if at < 0 {
		return err
	}
	var references []string
	masked := env.replace(argv[at], cutRespelled, func(before string, v envVar, after string) (string, bool) {
		secret := mayBeSecret(before, v.value, after)
		if secret && !slices.Contains(references, v.reference) {
			references = append(references, v.reference)
		}
		return mask, secret
	})
	if len(references) == 0 {
		return err
	}
	values := "the value of " + strings.Join(references, " or ")
	_, err = parsePlainArgs(append(slices.Clone(argv[:at]), masked))
	if err != nil {
		return fmt.Errorf("%w (%s stands for %s, which is not shown)", err, mask, values)
	}
	return errors.New("an argument is not valid with " + values + " in it, which is not shown; correct the value, " +
		"or write $" + references[0] + " so that the gate fills it in and not the kubelet")
}

// argumentAtFault is the last of the fewest arguments that give the same error, or -1 if it takes none.
func argumentAtFault(err error, argv []string) int {
	for count := range argv {
		if _, same := parsePlainArgs(argv[:count]); same != nil && same.Error() == err.Error() {
			return count - 1
		}
	}
	return len(argv) - 1
}

// cutRespelled is strings.CutPrefix without regard to letter case, quotes and white space, which change when a requirement is spelled.
func cutRespelled(text, value string) (after string, found bool) {
	const ignored = spaces + `"'`
	for piece := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(ignored, r) }) {
		if found {
			text = strings.TrimLeft(text, ignored)
		}
		if len(text) < len(piece) || !strings.EqualFold(text[:len(piece)], piece) {
			return "", false
		}
		text, found = text[len(piece):], true
	}
	return text, found
}

// replace offers each value in text to choose, from left to right. before has the replacements made so far.
func (env environment) replace(text string, cut func(text, value string) (string, bool), choose func(before string, v envVar, after string) (string, bool)) string {
	var done strings.Builder
	for text != "" {
		piece, rest := text[:1], text[1:]
		for _, v := range env {
			after, found := cut(text, v.value)
			if !found {
				continue
			}
			if replacement, chosen := choose(done.String(), v, after); chosen {
				piece, rest = replacement, after
				break
			}
		}
		done.WriteString(piece)
		text = rest
	}
	return done.String()
}
