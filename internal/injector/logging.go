package injector

import (
	"io"
	stdlog "log"
	"log/slog"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

func newLogger(w io.Writer, level slog.Level) logr.Logger {
	return logr.FromSlogHandler(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level}))
}

// routeLibraryLogs makes every line of the process one JSON object.
func routeLibraryLogs(log logr.Logger) {
	klog.SetLoggerWithOptions(log, klog.ContextualLogger(true))
	ctrllog.SetLogger(log)
	stdlog.SetFlags(0)
	stdlog.SetOutput(&httpErrors{log: log, rejections: rate.Sometimes{Interval: time.Minute}})
}

// httpErrors receives what net/http logs. Probes and port scans break off
// handshakes all day; only a client that refuses our certificate is worth a line.
type httpErrors struct {
	log        logr.Logger
	rejections rate.Sometimes
}

func (h *httpErrors) Write(line []byte) (int, error) {
	text := strings.TrimSpace(string(line))
	switch {
	case !strings.Contains(text, "TLS handshake error"):
		h.log.Info(text)
	case strings.Contains(text, "remote error") && strings.Contains(text, "certificate"):
		h.rejections.Do(func() { h.log.Info("A client refused the serving certificate", "detail", text) })
	default:
		h.log.V(2).Info(text)
	}
	return len(line), nil
}
