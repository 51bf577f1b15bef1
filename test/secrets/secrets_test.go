// Package secrets follows secrets from a pod's annotation, variables and files through admission, the gate and the
// controller's view of the pod, and wants none of them shown.
package secrets

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/drivers"
	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/gate"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/mutate"
	"ready.io/readygate/test/pods"
)

// marker is in every piece of a secret, so a part that leaks is found too.
const marker = "zqxjv"

func TestMain(m *testing.M) {
	if os.Getenv("READYGATE_DIR") != "" {
		os.Exit(gate.Main(os.Args[1:], os.Stdout, drivers.All{}))
	}
	os.Exit(m.Run())
}

// In a form, ESCAPED and QUOTED stand for the secret, HOST for a server, and FILE for a file with the secret.
// $(SECRET) has it from a Secret, and so does the client's own variable. $(URL) is the form's url.
var forms = []struct{ requirement, url string }{
	{requirement: "http://app:ESCAPED@HOST/"},
	{requirement: "http://ESCAPED@HOST/"},
	{requirement: "http://HOST/?password=ESCAPED&token=ESCAPED"},
	{requirement: "http://HOST/ user=app password=QUOTED"},
	{requirement: "http://HOST/ body=QUOTED"},
	{requirement: `http://HOST/ header="X-Token: ESCAPED"`},
	{requirement: `http://HOST/redirect header="X-Token: $(SECRET)" body=$(SECRET)`},
	{requirement: "https://HOST/ user=app password-file=FILE"},
	{requirement: "https://HOST/ cert=FILE"},
	{requirement: "http:$(URL)", url: "http://app:ESCAPED@HOST/ESCAPED?key=ESCAPED"},
	{requirement: "tcp:$(SECRET)"},
	{requirement: "SERVER://app:ESCAPED@HOST"},
	{requirement: "SERVER://app:$(SECRET)@HOST"},
	{requirement: "SERVER://HOST user=app password=QUOTED"},
	{requirement: "SERVER://HOST user=app password-file=FILE"},
	{requirement: "SERVER:$(URL)", url: "SERVER://app:ESCAPED@HOST"},
	{requirement: "SERVER:$(URL)", url: "SERVER://app:$(SECRET)@HOST:ESCAPED?ESCAPED=ESCAPED"},
	{requirement: "postgres://app@HOST"},
	{requirement: "postgres://app@HOST?password=ESCAPED"},
	{requirement: "postgres:$(URL)", url: "host=127.0.0.1 port=1 user=app password=QUOTED"},
	{requirement: `exec:"ls $(SECRET)"`},
	{requirement: `exec:"sh -c 'printenv URL | cut -d: -f3 | cut -d@ -f1; printenv PGPASSWORD; false'"`, url: "postgres://app:ESCAPED@HOST"},
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// servers returns addresses that are closed, that repeat what they are sent, and that quote an HTTP request in their answer.
func servers(t *testing.T) []string {
	echo, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { echo.Close() })
	go func() {
		for conn, err := echo.Accept(); err == nil; conn, err = echo.Accept() {
			go func() {
				defer conn.Close()
				_ = conn.SetDeadline(time.Now().Add(200 * time.Millisecond))
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, password, _ := r.BasicAuth()
		quoted := fmt.Sprint(r.URL, r.Header, password, string(body))
		if r.URL.Path == "/redirect" {
			http.Redirect(w, r, "http://127.0.0.1:1/"+url.PathEscape(quoted), http.StatusFound)
			return
		}
		http.Error(w, quoted, http.StatusUnauthorized)
	}))
	web.Config.ReadTimeout = 200 * time.Millisecond
	web.Start()
	t.Cleanup(web.Close)
	return []string{"127.0.0.1:1", echo.Addr().String(), web.Listener.Addr().String()}
}

func TestNoSecretIsShown(t *testing.T) {
	hosts := servers(t)
	for seed := range 5 * len(forms) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r, form, dir := rand.New(rand.NewPCG(uint64(seed), 0)), forms[seed%len(forms)], t.TempDir()
			secret := marker + "1"
			for range r.IntN(4) {
				secret += pick(r, " ", "@", ":", "/", "?", "#", "&", "=", ",", ";", "%", "$", "[", "é", "://") + marker + "2"
			}
			file := filepath.Join(dir, "secret")
			require.NoError(t, os.WriteFile(file, []byte(secret), 0o600))
			fill := strings.NewReplacer("ESCAPED", strings.ReplaceAll(url.QueryEscape(secret), "+", "%20"), "QUOTED", `'`+secret+`'`, "FILE", file,
				"HOST", pick(r, hosts...), "SERVER", pick(r, "postgres", "mysql", "redis", "amqp", "mongodb", "kafka")).Replace
			requirement := fill(form.requirement)
			values := map[string]string{"SECRET": secret, "PGPASSWORD": secret, "URL": strings.ReplaceAll(fill(form.url), "$(SECRET)", secret)}

			pod, warnings := pods.Inject(t, podWith(requirement, dir), mutate.Options{Image: "gate", ProtocolsImage: "gate", AllowAppAccess: true})
			shown := map[string]string{"warnings": fmt.Sprint(warnings), "spec": specBeyondChecks(t, pod)}
			shown["log"], shown["termination message"] = runLastContainer(t, pod, values, dir)
			state := podstate.Of(pod).State(time.Now())
			shown["verdict"], shown["condition and Event"] = state.Verdict.String(), state.Message

			require.Equal(t, podstate.ReasonTimedOut, state.Reason, requirement)
			require.Regexp(t, `\[\w+\]`, state.Message, "it must name the blocker")
			for where, text := range shown {
				assert.NotContains(t, strings.ToLower(text), marker, "the %s of %s", where, requirement)
			}
		})
	}
}

func podWith(requirement, dir string) *corev1.Pod {
	pod := pods.New("shop", requirement)
	pod.Spec.NodeName = "node"
	app := &pod.Spec.Containers[0]
	for _, name := range []string{"SECRET", "PGPASSWORD", "URL"} {
		key := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "db"}, Key: name}
		app.Env = append(app.Env, corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: key}})
	}
	if !strings.HasPrefix(requirement, "exec:") { // a command gets all of the app's variables
		app.Env = append(app.Env, corev1.EnvVar{Name: "UNRELATED", Value: marker + "$(SECRET)"})
	}
	app.VolumeMounts = []corev1.VolumeMount{{Name: "files", MountPath: dir}}
	return pod
}

// specBeyondChecks is what admission has added, but for the requirements themselves, which the annotation holds too.
func specBeyondChecks(t *testing.T, pod *corev1.Pod) string {
	spec := pod.Spec.DeepCopy()
	spec.Containers = nil
	written, err := podstate.Of(pod).Spec()
	require.NoError(t, err)
	for i := range spec.InitContainers {
		spec.InitContainers[i].Args = slices.DeleteFunc(spec.InitContainers[i].Args, func(arg string) bool {
			return slices.Contains(gateargs.Args{Checks: written.Requirements}.Encode(), arg)
		})
	}
	return string(pods.Encode(t, spec))
}

// runLastContainer plays the kubelet: it runs the container that has the check until that blocks, and reports it as timed out.
func runLastContainer(t *testing.T, pod *corev1.Pod, values map[string]string, dir string) (log, lastWords string) {
	last := len(pod.Spec.InitContainers) - 1
	container, terminationLog := pod.Spec.InitContainers[last], filepath.Join(dir, "termination")
	require.NoError(t, os.WriteFile(terminationLog, nil, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, gateargs.VerdictFile), nil, 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, os.Args[0])
	for _, arg := range container.Args {
		cmd.Args = append(cmd.Args, strings.ReplaceAll(arg, "$$", "$"))
	}
	cmd.Env = []string{"PATH=/usr/bin:/bin", "READYGATE_DIR=" + dir, "READYGATE_SHARED_DIR=" + dir, "READYGATE_SOURCES_DIR=" + dir, "READYGATE_TERMINATION_LOG=" + terminationLog}
	for _, e := range container.Env {
		if e.ValueFrom != nil {
			e.Value = values[e.Name]
		}
		cmd.Env = append(cmd.Env, e.Name+"="+e.Value)
	}
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(t, cmd.Start())
	for lines := bufio.NewScanner(output); lines.Scan(); {
		log += lines.Text() + "\n"
		if lines.Text() == "Waiting:" {
			_ = cmd.Process.Signal(syscall.SIGTERM)
		}
	}
	require.Error(t, cmd.Wait(), log)
	message, err := os.ReadFile(terminationLog)
	require.NoError(t, err)

	pod.Status.Phase = corev1.PodFailed
	for _, c := range pod.Spec.InitContainers {
		pod.Status.InitContainerStatuses = append(pod.Status.InitContainerStatuses, corev1.ContainerStatus{Name: c.Name, State: pods.Exited(0, "")})
	}
	pod.Status.InitContainerStatuses[last].State = pods.Exited(gateargs.ExitTimedOut, string(message))
	return log, string(message)
}
