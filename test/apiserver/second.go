package apiserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"ready.io/readygate/test/relay"
)

// Second is another API server on a Server's etcd. It has the same certificate, and accepts the same users.
type Second struct {
	// Address is HOST:PORT.
	Address string
	// Etcd can make it lag.
	Etcd *relay.Etcd

	api      *envtest.APIServer
	listener net.Listener
}

// StartSecond returns once that server is healthy. Stop it before the first.
func (s *Server) StartSecond(ctx context.Context) (*Second, error) {
	first := s.env.ControlPlane.APIServer
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	second := &Second{Etcd: &relay.Etcd{Address: first.EtcdURL.Host}, listener: listener}
	go func() { _ = second.Etcd.Serve(listener) }()

	second.api = &envtest.APIServer{
		Path: first.Path, CertDir: first.CertDir, Err: first.Err, StartTimeout: patience, StopTimeout: patience,
		EtcdURL:       &url.URL{Scheme: "http", Host: listener.Addr().String()},
		SecureServing: envtest.SecureServing{Authn: first.Authn, CA: first.CA},
	}
	// A server's Lease is named after its host, which these two share. So this one's is written for it.
	configure(second.api, []string{"--feature-gates=APIServerIdentity=false", "--endpoint-reconciler-type=none"})
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "apiserver-second", Labels: map[string]string{"apiserver.kubernetes.io/identity": "kube-apiserver"}},
		Spec:       coordinationv1.LeaseSpec{LeaseDurationSeconds: new(int32(3600)), RenewTime: &metav1.MicroTime{Time: time.Now().Add(time.Hour)}},
	}
	if err := errors.Join(second.api.Start(), s.Client.Create(ctx, lease)); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the second API server: %w\n%s", err, s.logTail()), second.Stop())
	}
	second.Address = second.api.HostPort()
	return second, nil
}

// Stop ends the server. Its Lease stays, as it would for an hour.
func (s *Second) Stop() error {
	s.Etcd.SetLag(0)
	return errors.Join(s.api.Stop(), s.listener.Close())
}
