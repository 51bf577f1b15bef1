package requires

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// ParseDuration reads a duration such as 90s or 1h30m, in any letter case. A bare
// number is seconds. It refuses a negative one.
func ParseDuration(s string) (time.Duration, error) {
	words := strings.FieldsFunc(strings.ToLower(s), isSpace)
	text := strings.Join(words, "")
	if only(text, digits+".-+") {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	switch {
	case err != nil || splitsNumber(words):
		message := echo(s) + " is not a duration"
		if mended := mendDuration(text); mended != "" {
			return 0, problem(message + didYouMean(mended))
		}
		return 0, problem(message + "; write a number of seconds, or 90s, 5m or 1h30m")
	case d < 0:
		return 0, problem(echo(s) + " is negative; write 0 or more")
	}
	return d, nil
}

// splitsNumber keeps "1 30" from being read as 130 seconds.
func splitsNumber(words []string) bool {
	for i := 1; i < len(words); i++ {
		if only(words[i-1][len(words[i-1])-1:]+words[i][:1], digits+".") {
			return true
		}
	}
	return false
}

// mendDuration respells "5min" or "2days", or returns "".
func mendDuration(text string) string {
	unit := strings.TrimLeft(text, digits)
	n, err := strconv.ParseUint(strings.TrimSuffix(text, unit), 10, 16)
	if err != nil {
		return ""
	}
	unit = strings.TrimSuffix(unit, "s")
	switch {
	case slices.Contains([]string{"sec", "second", "min", "minute", "hr", "hour"}, unit):
		return strconv.FormatUint(n, 10) + unit[:1]
	case unit == "d" || unit == "day":
		return strconv.FormatUint(n*24, 10) + "h"
	}
	return ""
}
