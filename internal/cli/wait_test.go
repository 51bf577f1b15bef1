package cli

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/test/apiserver"
	"ready.io/readygate/test/loopback"
)

// Not parallel: it takes the API server away.
func TestWaitSurvivesAnAPIServerRestart(t *testing.T) {
	s := newShell(t)
	p := s.start("wait", "configmap:settings")
	p.await("waiting  configmap:settings")

	require.NoError(t, server.Restart())
	assert.NotContains(t, p.out.String(), "ok ")
	s.configMap("settings")
	assert.Contains(t, p.finish().exits(exitOK).out, "ok       configmap:settings")
}

func TestWaitLogsOneLinePerChange(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	p := s.start("wait", "configmap:settings", "key=url")
	p.await("waiting")
	s.configMap("settings")
	require.Eventually(t, func() bool { return strings.Count(p.out.String(), "\n") == 2 }, patience, tick)
	_, err := server.Clientset.CoreV1().ConfigMaps(s.namespace).Patch(t.Context(), "settings", types.MergePatchType, []byte(`{"data":{"url":"x"}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	p.finish().golden("wait-changes")
}

func TestWaitOutput(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.configMap("there")
	s.run("wait", "configmap:there", "--timeout", "0").golden("wait-ready")
	s.run("wait", "configmap:there", "-o", "json").golden("wait-ready-json")
	s.run("wait", "configmap:there,configmap:missing", "crd:widgets.example.com", "--timeout=0").golden("wait-once")
	s.run("wait", "configmap:there", "configmap:missing", "--timeout=0", "-ojson").golden("wait-once-json")
}

func TestWaitTimesOut(t *testing.T) {
	t.Parallel()
	r := newShell(t).run("wait", "configmap:missing", "--timeout", "1").exits(exitTimedOut)
	assert.Contains(t, r.err, "error: timed out after 1s; 1 of 1 requirement not ready:\nwaiting  configmap:missing: ")
}

func TestWaitEndsOnASignalWithWhatWasPending(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for signal, golden := range map[os.Signal]string{os.Interrupt: "wait-interrupted", syscall.SIGTERM: "wait-terminated"} {
		p := s.start("wait", "configmap:missing")
		p.await("waiting")
		require.NoError(t, p.cmd.Process.Signal(signal))
		p.finish().golden(golden)
	}
}

func TestWaitNamesAMissingPermission(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.configMap("there")
	r := s.as().run("wait", "configmap:there", "--timeout=0").exits(exitTimedOut)
	assert.Regexp(t, `get.*configmaps.*\[Forbidden\]`, r.err)
	assert.NotContains(t, strings.ToLower(r.err), "not found")
	s.as(apiserver.Rule("get", "configmaps")).run("wait", "configmap:there", "--timeout=0").exits(exitOK)
}

func TestWaitPollsWhereItMayNotWatch(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	p := s.as(apiserver.Rule("get", "configmaps")).start("wait", "configmap:settings")
	p.await("waiting")
	s.configMap("settings")
	r := p.finish().exits(exitOK)
	assert.NotContains(t, r.out, "Forbidden")
	assert.Empty(t, r.err, "the refused watch is not the user's concern")
}

func TestWaitStartsStableForAgainAfterABreak(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	flapping := s.configMap("flapping")
	p := s.start("wait", "configmap:flapping", "--stable-for=4m")
	p.await("holding")
	require.NoError(t, server.Client.Delete(t.Context(), flapping))
	p.await("waiting")
	s.configMap("flapping")
	require.Eventually(t, func() bool { return strings.Count(p.out.String(), "holding") == 2 }, patience, tick)
	require.NoError(t, p.cmd.Process.Signal(os.Interrupt))
	assert.Contains(t, p.finish().exits(exitInterrupted).err, "every requirement holds, but not yet for 4m")

	s.run("wait", "configmap:flapping", "--stable-for=200ms").exits(exitOK)
}

func TestWaitProbesFromTheCallerWithoutACluster(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	url, _ := loopback.Site(t, func(int32) bool { return up.Load() })
	s := newShell(t)
	s.kubeconfig = writeFile(t, "config", "not: [a kubeconfig")
	p := s.start("wait", strings.Replace(url, "//", "//admin:hunter2@", 1), "-ojson")
	p.await("503")
	up.Store(true)
	r := p.finish().exits(exitOK)
	assert.NotContains(t, r.out+r.err, "hunter2")
}

func TestWaitNotesAURLThatEndsInItsQuery(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.NotFoundHandler())
	defer site.Close()
	s := newShell(t)
	args := []string{"wait", site.URL + "/?a=b,configmap:missing", "--timeout=0"}
	assert.Regexp(t, `(?s)note +argument 1: .*write %2C.*waiting  configmap:missing: `, s.run(args...).exits(exitTimedOut).out)
	assert.Regexp(t, `(?s)"notes".*write %2C`, s.run(append(args, "-ojson")...).exits(exitTimedOut).out)
}

func TestWaitStopsAtAFailure(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.stdin = "{apiVersion: v1, kind: Namespace, metadata: {name: unborn}}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: unborn}}"
	s.run("wait", "dryrun:-").golden("wait-failed")
}
