package release

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/injector"
)

const injectorVariable = "READYGATE_TEST_AS_INJECTOR"

// MaybeRunInjector comes first in TestMain: the test binary stands in for the injector's image.
func MaybeRunInjector() {
	if os.Getenv(injectorVariable) == "" {
		return
	}
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	go func() {
		// Standard input ends with the test process, however that ends.
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	os.Exit(injector.Main(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// Process is a running container of the injector's image.
type Process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// Start runs a pod's container as the pod's account. Later arguments replace earlier ones.
func (r *Release) Start(name string, pod corev1.PodSpec, more ...string) *Process {
	container := pod.Containers[0]
	var args []string
	for _, arg := range container.Args {
		for _, variable := range container.Env {
			arg = strings.ReplaceAll(arg, "$("+variable.Name+")", variable.Value)
		}
		args = append(args, arg)
	}
	args = append(args, "--kubeconfig="+r.server.Kubeconfig(r.t, r.Account(pod.ServiceAccountName)))
	self, err := os.Executable()
	require.NoError(r.t, err)
	p := &Process{log: filepath.Join(r.t.TempDir(), "log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	require.NoError(r.t, err)
	p.cmd = exec.CommandContext(context.Background(), self, append(args, more...)...)
	p.cmd.Env = append(os.Environ(), injectorVariable+"=1", "POD_NAME="+name)
	p.cmd.Stdout, p.cmd.Stderr = log, log
	_, err = p.cmd.StdinPipe()
	require.NoError(r.t, err)
	require.NoError(r.t, p.cmd.Start())
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait()
		_ = log.Close()
	}()
	r.t.Cleanup(func() {
		p.Signal(os.Kill)
		p.Wait()
		if r.t.Failed() {
			r.t.Logf("log of %s:\n%s", name, p.Log())
		}
	})
	return p
}

// Signal does nothing once the process has exited.
func (p *Process) Signal(s os.Signal) { _ = p.cmd.Process.Signal(s) }

// Wait returns the exit code.
func (p *Process) Wait() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// Log returns what the process has written so far.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

// Replica is one pod of the Deployment.
type Replica struct {
	*Process
	Name string
	// Webhook is its address.
	Webhook string
	status  string
}

// StartReplica starts a pod of the Deployment as it stands now.
func (r *Release) StartReplica(name string, more ...string) *Replica {
	var deployment appsv1.Deployment
	r.Get("", &deployment)
	webhook, status := r.listen(), r.listen()
	require.NoError(r.t, webhook.Close())
	require.NoError(r.t, status.Close())
	local := []string{"--bind-address=127.0.0.1", fmt.Sprint("--webhook-port=", port(webhook)), fmt.Sprint("--http-port=", port(status))}
	return &Replica{
		Process: r.Start(name, deployment.Spec.Template.Spec, append(local, more...)...),
		Name:    name,
		Webhook: webhook.Addr().String(),
		status:  status.Addr().String(),
	}
}

func (r *Release) listen() net.Listener {
	listener, err := new(net.ListenConfig).Listen(r.t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(r.t, err)
	return listener
}

func port(listener net.Listener) int { return listener.Addr().(*net.TCPAddr).Port }

// Page returns a page of the health and metrics port; it is empty if nothing answers.
func (p *Replica) Page(path string) string {
	request, err := http.NewRequestWithContext(context.Background(), http.MethodGet, "http://"+p.status+path, nil)
	if err != nil {
		return ""
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

// Ready is the pod's readiness probe.
func (p *Replica) Ready() bool { return p.Page("/readyz") == "ok\n" }
