package netcheck

import (
	"bytes"
	"errors"
	"io"
	"regexp"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/requires"
)

// checkBody searches through a small window, so that many checks at once need little memory.
func checkBody(address string, body io.Reader, text string) *verdict.Item {
	if text == "" {
		return nil
	}
	limited := &io.LimitedReader{R: body, N: maxBody}
	window := make([]byte, len(text)+4096)
	for kept := 0; ; {
		n, err := limited.Read(window[kept:])
		filled := window[:kept+n]
		switch {
		case bytes.Contains(filled, []byte(text)):
			return nil
		case limited.N == 0:
			return Blocked(reasons.TextNotFound, "the first 1 MiB of the body does not contain the text", "Use a URL with a shorter answer.")
		case errors.Is(err, io.EOF):
			return Blocked(reasons.TextNotFound, "the body does not contain the text", "The match is exact, in letter case and spacing too.")
		case err != nil:
			return responseBlocker(address, err)
		}
		kept = copy(window, filled[max(0, len(filled)-len(text)):])
	}
}

// matchBody leaves out a last line end, so that ^ok$ matches as it does in grep.
func matchBody(address string, body io.Reader, r requires.Requirement) *verdict.Item {
	expression, err := regexp.Compile(r.HTTP.Matches)
	if err != nil {
		return InvalidValue("matches= is not a regular expression")
	}
	text, err := io.ReadAll(io.LimitReader(body, maxBody))
	if err != nil {
		return responseBlocker(address, err)
	}
	if !expression.Match(bytes.TrimRight(text, "\r\n")) {
		return Blocked(reasons.TextNotFound, "the body does not match the expression", "Only the first 1 MiB is searched. (?i) ignores letter case, and (?m) lets ^ and $ match at each line.")
	}
	return checkBody(address, bytes.NewReader(text), r.HTTP.Contains)
}
