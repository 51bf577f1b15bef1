package requires

import (
	"strconv"
	"strings"
)

const maxSubject = 1024

// setSubject reads the target of an rbac: whose options make it a user or a group. Kubernetes
// puts no limit on such a name, so all of it is the name, any "/" included.
func setSubject(r *Requirement, name string) error {
	switch {
	case strings.TrimFunc(name, isSpace) == "":
		return problem("rbac: has no target; write the name of the user or group")
	case len(name) > maxSubject:
		return problem("the name is longer than " + strconv.Itoa(maxSubject) + " bytes")
	case strings.Contains(name, "{{") || strings.Contains(name, "$(") || strings.Contains(name, "${"):
		return problem(echo(name) + " is not a name" + templateAdvice)
	case strings.HasPrefix(name, "system:serviceaccount:"):
		return parseAccount(r, name)
	}
	r.Name = name
	return nil
}

// namesSubject reports whether the options at the cursor include subject=. They may have mistakes, which are found later.
func (k *kind) namesSubject(s scanner) bool {
	for k.name == RBAC {
		name, rest := s.pastBlanks().wordBefore('=')
		o := k.options.named(name)
		if o == nil || o.name == subjectOption.name {
			return o != nil
		}
		s = rest
		_ = k.readOption(&s, o, &Requirement{})
	}
	return false
}

func formatSubject(r Requirement) string {
	if r.RBAC.Subject == "" {
		return formatNamed(r)
	}
	return quoteName(r.Name)
}

func setResourceName(r *Requirement, value string) error {
	if len(value) > maxSubject {
		return problem("the name is longer than " + strconv.Itoa(maxSubject) + " bytes")
	}
	r.RBAC.ResourceName = value
	return nil
}

func quoteName(name string) string {
	if only(name, alphanumeric+"-_./:@*+") && name != "-" {
		return name
	}
	return quote(name)
}
