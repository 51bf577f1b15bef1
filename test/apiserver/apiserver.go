// Package apiserver runs a real API server for a package's tests, with RBAC and the default
// admission plugins. No controller runs, so nothing is scheduled, aggregated or collected.
package apiserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"ready.io/readygate/hack/tools"
)

// patience bounds a start or a stop on a machine that is busy with other packages' tests.
const patience = 3 * time.Minute

// Server is a running API server and its etcd. Its clients are administrators and read live.
type Server struct {
	Config    *rest.Config
	Client    client.Client
	Clientset kubernetes.Interface

	env   *envtest.Environment
	dir   string
	users sync.Mutex
}

// Start returns once the server is ready. A flag is written --name=value and replaces the default.
func Start(extraFlags ...string) (*Server, error) {
	dir, err := os.MkdirTemp("", "readygate-apiserver-")
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir}
	if err := s.start(extraFlags); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the API server: %w\n%s", err, s.logTail()), s.Stop())
	}
	return s, nil
}

func (s *Server) start(extraFlags []string) error {
	api := &envtest.APIServer{CertDir: s.dir}
	etcd := &envtest.Etcd{DataDir: filepath.Join(s.dir, "etcd-data")}
	var err error
	if api.Path, err = s.tethered("kube-apiserver"); err != nil {
		return err
	}
	if etcd.Path, err = s.tethered("etcd"); err != nil {
		return err
	}
	kubectl, err := tools.Path("kubectl")
	if err != nil {
		return err
	}
	if api.Err, err = os.Create(filepath.Join(s.dir, "log")); err != nil {
		return err
	}
	configure(api, extraFlags)
	existing := false
	s.env = &envtest.Environment{
		ControlPlane:             envtest.ControlPlane{APIServer: api, Etcd: etcd, KubectlPath: kubectl},
		UseExistingCluster:       &existing,
		ControlPlaneStartTimeout: patience,
		ControlPlaneStopTimeout:  patience,
	}
	if s.Config, err = s.env.Start(); err != nil {
		return err
	}
	types := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(types), apiextensionsv1.AddToScheme(types)); err != nil {
		return err
	}
	if s.Client, err = client.New(s.Config, client.Options{Scheme: types}); err != nil {
		return err
	}
	if s.Clientset, err = kubernetes.NewForConfig(s.Config); err != nil {
		return err
	}
	return s.awaitReady()
}

func configure(api *envtest.APIServer, extraFlags []string) {
	flags := api.Configure()
	flags.Disable("disable-admission-plugins")
	// The server dials a webhook's cluster IP on this machine's network, so any other range could reach a stranger.
	flags.Set("service-cluster-ip-range", "127.96.0.0/16")
	// Without these an open watch holds up a stop for a minute.
	flags.Set("shutdown-watch-termination-grace-period", "1s")
	flags.Set("shutdown-send-retry-after", "true")
	for _, flag := range extraFlags {
		name, value, hasValue := strings.Cut(strings.TrimLeft(flag, "-"), "=")
		if !hasValue {
			value = "true"
		}
		flags.Set(name, value)
	}
}

// tethered returns a way to run the program that, on Linux, ends it when the tests panic or are killed.
func (s *Server) tethered(name string) (string, error) {
	path, err := tools.Path(name)
	if err != nil {
		return "", err
	}
	if setpriv, _ := exec.LookPath("setpriv"); setpriv == "" {
		return path, nil
	}
	wrapper := filepath.Join(s.dir, name)
	script := "#!/bin/sh\nexec setpriv --pdeathsig KILL -- \"$0.real\" \"$@\"\n"
	return wrapper, errors.Join(os.Symlink(path, wrapper+".real"), os.WriteFile(wrapper, []byte(script), 0o700))
}

func (s *Server) awaitReady() error {
	var last error
	err := wait.PollUntilContextTimeout(context.Background(), 50*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		last = s.Clientset.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
		if last == nil {
			last = s.hasLease(ctx)
		}
		return last == nil, nil
	})
	if err != nil {
		return errors.Join(err, last)
	}
	return nil
}

// hasLease waits for what tells the checks that there is no other API server.
func (s *Server) hasLease(ctx context.Context) error {
	leases, err := s.Clientset.CoordinationV1().Leases(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{})
	if err == nil && len(leases.Items) == 0 {
		return errors.New("the API server has yet to write its Lease")
	}
	return err
}

func (s *Server) logTail() string {
	log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
	return string(log[max(0, len(log)-2000):])
}

// Stop ends the server and removes its data.
func (s *Server) Stop() error {
	var err error
	if s.env != nil {
		err = s.env.Stop()
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}

// Restart stops and starts the API server, with the same address and data, and returns when it is ready.
func (s *Server) Restart() error {
	api := s.env.ControlPlane.APIServer
	if err := api.Stop(); err != nil {
		return err
	}
	if err := api.Start(); err != nil {
		return fmt.Errorf("%w\n%s", err, s.logTail())
	}
	return s.awaitReady()
}

// Namespace creates a fresh namespace with its default ServiceAccount, and returns its name.
func (s *Server) Namespace(t testing.TB) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	require.NoError(t, s.Client.Create(t.Context(), namespace))
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "default"}}
	require.NoError(t, s.Client.Create(t.Context(), account))
	return namespace.Name
}

// As returns a configuration that authenticates as the user, with a client certificate of its own.
func (s *Server) As(user string, groups ...string) *rest.Config {
	s.users.Lock()
	defer s.users.Unlock()
	added, err := s.env.AddUser(envtest.User{Name: user, Groups: groups}, &rest.Config{QPS: s.Config.QPS, Burst: s.Config.Burst})
	if err != nil {
		panic(fmt.Errorf("signing a certificate for %s: %w", user, err))
	}
	return added.Config()
}
