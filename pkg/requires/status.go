package requires

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const anyStatus = "any"

var statusPattern = regexp.MustCompile(`^[2-5](\d\d|xx)$`)

// Accepts reports whether an answer with this status code passes.
func (o HTTPOptions) Accepts(code int) bool {
	class := strconv.Itoa(code/100) + "xx"
	if len(o.Status) == 0 {
		return class == "2xx"
	}
	return slices.Contains(o.Status, anyStatus) || slices.Contains(o.Status, class) || slices.Contains(o.Status, strconv.Itoa(code))
}

func setStatus(r *Requirement, value string) error {
	for _, item := range items(value) {
		status := strings.TrimLeft(strings.ToLower(item), "+0")
		if status != anyStatus && !statusPattern.MatchString(status) {
			return problem(echo(item) + " is not a status code from 200 to 599, a class such as 4xx, or any; list several with commas, or leave status= out to accept 2xx")
		}
		r.HTTP.Status = appendNew(r.HTTP.Status, status)
	}
	return nil
}

func formatStatus(r *Requirement) []string {
	return when(len(r.HTTP.Status) > 0, strings.Join(r.HTTP.Status, ","))
}
