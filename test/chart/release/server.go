package release

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"ready.io/readygate/test/apiserver"
)

const egressConfiguration = `
apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - name: cluster
    connection:
      proxyProtocol: HTTPConnect
      transport: {uds: {udsName: %q}}
`

// Server is an API server that reaches Services through a proxy in this process. So the chart's
// webhooks work as rendered, and nothing dials a cluster IP, which is not ours on this machine.
type Server struct {
	*apiserver.Server
	dir      string
	proxy    http.Server
	services sync.Map // *Service by address
	crds     sync.Once
}

// StartServer is for TestMain.
func StartServer() (*Server, error) {
	ctrllog.SetLogger(logr.Discard())
	dir, err := os.MkdirTemp("", "readygate-egress-")
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir}
	if err := s.start(); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

func (s *Server) start() error {
	socket, configuration := filepath.Join(s.dir, "socket"), filepath.Join(s.dir, "egress.yaml")
	if err := os.WriteFile(configuration, fmt.Appendf(nil, egressConfiguration, socket), 0o600); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "unix", socket)
	if err != nil {
		return err
	}
	s.proxy.Handler = http.HandlerFunc(s.connect)
	go func() { _ = s.proxy.Serve(listener) }()
	s.Server, err = apiserver.Start("--egress-selector-config-file=" + configuration)
	return err
}

// Stop ends the API server and the proxy.
func (s *Server) Stop() (err error) {
	if s.Server != nil {
		err = s.Server.Stop()
	}
	return errors.Join(err, s.proxy.Close(), os.RemoveAll(s.dir))
}

func (s *Server) connect(w http.ResponseWriter, r *http.Request) {
	var replica *Replica
	if service, ok := s.services.Load(r.URL.Host); ok {
		replica = service.(*Service).pick()
	}
	if replica == nil {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	back, err := new(net.Dialer).DialContext(r.Context(), "tcp", replica.Webhook)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer func() { _ = back.Close() }()
	front, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = front.Close() }()
	_, _ = io.WriteString(front, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(back, front)
		_ = back.Close()
	}()
	_, _ = io.Copy(front, back)
}
