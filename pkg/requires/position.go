package requires

import "strings"

// Position says where a pod's checks run among its own init containers. The zero value leaves that to readygate.
type Position struct {
	// Container is the init container's name.
	Container string
	After     bool
}

func parsePosition(value string) (Position, error) {
	side, name, _ := strings.Cut(value, ":")
	side, name = strings.TrimFunc(side, isSpace), strings.TrimFunc(name, isSpace)
	if name == "" {
		return Position{}, problem("write before:NAME or after:NAME, where NAME is one of the pod's init containers")
	}
	word, err := oneOf(side, "before", "after")
	if err != nil {
		return Position{}, err
	}
	return Position{Container: name, After: word == "after"}, checkName("container name", name, isLabel)
}
