package injector

import (
	"crypto/tls"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// webhookServer adds draining to controller-runtime's server.
type webhookServer struct {
	webhook.Server
	listening, draining atomic.Bool
}

func newWebhookServer(host string, port int, certificate func(*tls.ClientHelloInfo) (*tls.Certificate, error)) *webhookServer {
	return &webhookServer{Server: webhook.NewServer(webhook.Options{
		Host: host,
		Port: port,
		TLSOpts: []func(*tls.Config){func(c *tls.Config) {
			c.GetCertificate = certificate
			c.MinVersion = tls.VersionTLS12
			// API servers speak HTTP/1.1 to a Service, so HTTP/2 would only add ways to flood us.
			c.NextProtos = []string{"http/1.1"}
		}},
	})}
}

func (s *webhookServer) Register(path string, hook http.Handler) {
	s.Server.Register(path, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.draining.Load() {
			// An open connection ignores endpoint changes, and closing it later could cut off a request.
			w.Header().Set("Connection", "close")
		}
		hook.ServeHTTP(w, r)
	}))
}

func (s *webhookServer) drain(period time.Duration) {
	s.draining.Store(true)
	time.Sleep(period)
}

func (s *webhookServer) ready() error {
	if s.draining.Load() {
		return errors.New("shutting down")
	}
	if !s.listening.Load() {
		if err := s.StartedChecker()(nil); err != nil {
			return err
		}
		s.listening.Store(true)
	}
	return nil
}
