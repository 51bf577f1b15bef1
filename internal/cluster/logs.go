package cluster

import (
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/gates"
)

const (
	// logTimeout is short, because a blocker is not shown until the log has been read.
	logTimeout = 2 * time.Second
	// logTailLines reaches from the end of a usual stack trace back to its panic.
	logTailLines = 50
	maxLogBytes  = 256 << 10
	maxLineBytes = 1024
	logLinesKept = 256
)

// LastLogLine returns the last words of a run that has ended, safe to show, or nothing if they cannot be read.
func (c *Cluster) LastLogLine(ctx context.Context, log gates.ContainerLog) string {
	run := log
	run.Previous = false
	if line, ok := c.logLines.Get(run); ok {
		return line.(string)
	}
	request := c.request(http.MethodGet, gates.Pods.Ref(log.Namespace, "").Objects()).
		Name(log.Pod).SubResource("log").Param("container", log.Container).
		Param("previous", strconv.FormatBool(log.Previous)).Param("tailLines", strconv.Itoa(logTailLines))
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	var line string
	err := stream(ctx, request, func(body io.Reader) error {
		tail, err := io.ReadAll(io.LimitReader(body, maxLogBytes))
		if err == nil && len(tail) < maxLogBytes {
			line = lastWords(string(tail))
		}
		return err
	})
	// The log of an ended run does not change, and a kubelet that is out of reach is not waited for twice.
	if line != "" || errors.Is(err, context.DeadlineExceeded) {
		c.logLines.Add(run, line)
	}
	return line
}

var (
	colour  = regexp.MustCompile("\x1b\\[[0-9;]*m")
	goPanic = regexp.MustCompile(`(?m)^(panic|fatal error): .*`)
	// credential matches a name such as DB_PASSWORD with its value, as in a flag, a URL's query, JSON or a header.
	credential = regexp.MustCompile(`(?i)((?:password|passwd|pwd|secret|token|(?:api|access|secret|private)[_-]?key|authorization)\\?["']?(?:=|: ?))` +
		`(?:(?:bearer|basic) )?(?:\\?"[^"]*"|'[^']*'|[^\s,;&]+)`)
)

// lastWords is the last line that is not blank or, since a stack trace ends with nothing of use, a Go program's panic.
func lastWords(tail string) string {
	// The kubelet reports a log that has been removed as if this were its content.
	if strings.HasPrefix(tail, "unable to retrieve container logs for ") {
		return ""
	}
	tail = colour.ReplaceAllString(tail, "")
	lines := append(strings.Split(tail, "\n"), goPanic.FindString(tail))
	for _, line := range slices.Backward(lines) {
		if words := strings.Fields(line); len(words) > 0 {
			redacted := credential.ReplaceAllString(sanitize.Line(strings.Join(words, " ")), "${1}xxxxx")
			return sanitize.Clip(redacted, maxLineBytes)
		}
	}
	return ""
}
