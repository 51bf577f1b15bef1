// Package certmanager_test runs the chart's cert-manager mode with cert-manager's own controllers.
package certmanager_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/test/chart/release"
)

var server *release.Server

func TestMain(m *testing.M) {
	release.MaybeRunInjector()
	var err error
	if server, err = release.StartServer(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() { _ = server.Stop() }()
	m.Run()
}

func TestCertManagerMode(t *testing.T) {
	startCertManager(t)

	t.Run("leaf and CA rotate with no failed admission", func(t *testing.T) {
		r := release.New(t, server)
		r.Install("--set=tls.mode=cert-manager")
		a, b := r.StartReplica("a"), r.StartReplica("b")
		r.Route(a, b)
		r.KeepAdmitting()
		first := awaitServing(t, r, a, b)

		reissue(t, r, "-issued")
		second := awaitServing(t, r, a, b)
		require.NotEqual(t, first.Data["tls.crt"], second.Data["tls.crt"])
		require.Equal(t, first.Data["ca.crt"], second.Data["ca.crt"])

		reissue(t, r, "-ca")
		reissue(t, r, "-issued")
		third := awaitServing(t, r, a, b)
		require.NotEqual(t, second.Data["ca.crt"], third.Data["ca.crt"])
	})

	t.Run("moving from self-managed to the user's issuer fails no admission", func(t *testing.T) {
		r := release.New(t, server)
		r.Run("helm", "", r.HelmArgs("install", "--no-hooks", "--set=drainSeconds=2")...)
		old := r.StartReplica("old")
		service := r.Route(old)
		stop := r.KeepAdmitting()
		r.Run("kubectl", "{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: mine}, spec: {selfSigned: {}}}",
			"create", "--namespace="+r.Namespace, "--filename=-")

		r.Run("helm", "", r.HelmArgs("upgrade", "--no-hooks", "--set=tls.mode=cert-manager,tls.issuerRef.name=mine")...)
		current := r.StartReplica("new")
		service.Add(current)
		awaitServing(t, r, current)
		old.Signal(syscall.SIGTERM)
		require.Zero(t, old.Wait())

		stop()
		require.NoError(t, r.Admit())
	})
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, release.Patience, release.Poll, what)
}

// reissue deletes a Secret and waits for cert-manager to write it anew.
func reissue(t *testing.T, r *release.Release, suffix string) {
	var secret corev1.Secret
	r.Get(suffix, &secret)
	require.NoError(t, server.Client.Delete(t.Context(), &secret))
	await(t, "reissued", func() bool {
		return server.Client.Get(t.Context(), client.ObjectKeyFromObject(&secret), &secret) == nil
	})
}

// awaitServing returns the Secret once every replica is ready and presents the certificate in it.
func awaitServing(t *testing.T, r *release.Release, replicas ...*release.Replica) *corev1.Secret {
	var secret corev1.Secret
	for _, replica := range replicas {
		await(t, replica.Name+" is ready", replica.Ready)
		r.Get("-issued", &secret)
		issued, err := tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])
		require.NoError(t, err)
		dialer := tls.Dialer{Config: &tls.Config{ServerName: r.Name + "." + r.Namespace + ".svc", RootCAs: x509.NewCertPool()}}
		dialer.Config.RootCAs.AppendCertsFromPEM(secret.Data["ca.crt"])
		await(t, replica.Name+" serves the issued certificate", func() bool {
			conn, err := dialer.DialContext(t.Context(), "tcp", replica.Webhook)
			if err != nil {
				return false
			}
			defer func() { _ = conn.Close() }()
			return bytes.Equal(conn.(*tls.Conn).ConnectionState().PeerCertificates[0].Raw, issued.Leaf.Raw)
		})
	}
	return &secret
}
