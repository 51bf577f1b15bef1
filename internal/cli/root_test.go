package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"ready.io/readygate/test/loopback"
)

func (r result) failsWithOneLine(code int, text string) {
	r.t.Helper()
	r.exits(code)
	assert.Empty(r.t, r.out)
	assert.Regexp(r.t, `^error: [^\n]+\n$`, r.err)
	assert.Contains(r.t, r.err, text)
}

func TestUsageErrors(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	broken := writeFile(t, "broken.yaml", "kind: ConfigMap\nmetadata: [a\n")
	for args, text := range map[string]string{
		"stauts":                                 "did you mean status?",
		"wait":                                   "no requirement is given",
		"wait servcie:db":                        "service",
		"wait crd:a --timeout soon":              "--timeout",
		"wait crd:a --timeout 0 --stable-for 5s": "raise the time-out",
		"wait daemonset:a node=same":             "there is no pod here",
		"wait object:pods/a cel=1+":              "object:pods/a",
		"wait dryrun:none.yaml":                  "dryrun:none.yaml: cannot read the file: no such file",
		"wait dryrun:" + broken:                  "not valid YAML: line 1: did not find expected",
		"wait crd:a --context none":              `context "none" does not exist`,
		"wait crd:a --kubeconfig none.yaml":      "none.yaml",
		"status -o yaml":                         "use text or json",
		"status a -A":                            "use -n",
		"status deploy/a":                        "not a pod's name",
		"release":                                "--all",
		"release a --all":                        "not both",
		"lint":                                   "name a file",
		"lint none.yaml":                         "none.yaml",
		"lint " + broken:                         "broken.yaml",
		"doctor --timeout 5s":                    "needs --wait",
	} {
		s.run(strings.Fields(args)...).failsWithOneLine(exitUsage, text)
	}
}

var clusterCommands = []string{"wait configmap:a crd:b", "wait configmap:a --timeout=0", "status", "release a b", "release --all", "doctor --wait"}

func TestUnreachableCluster(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	address := "https://" + loopback.Closed(t)
	for _, args := range clusterCommands {
		s.run(append(strings.Fields(args), "--server", address)...).failsWithOneLine(exitFailed, "cannot reach the cluster at "+address)
	}
	s.run("status", "--server", address, "-o", "json").golden("unreachable-json")
}

func TestRefusedCredentials(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.kubeconfig = server.Kubeconfig(t, rest.AnonymousClientConfig(server.Config))
	for _, args := range clusterCommands {
		s.run(append(strings.Fields(args), "--token", "expired")...).failsWithOneLine(exitFailed, "does not accept your credentials")
	}
}

func TestImpersonation(t *testing.T) {
	t.Parallel()
	newShell(t).run("status", "--as", "nobody").failsWithOneLine(exitFailed, `User "nobody" cannot list resource "pods"`)
}

func TestCredentialPlugin(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.configMap("there")
	credential, err := json.Marshal(map[string]string{"clientCertificateData": string(server.Config.CertData), "clientKeyData": string(server.Config.KeyData)})
	require.NoError(t, err)
	const version = "client.authentication.k8s.io/v1"
	answer := writeFile(t, "credential.json", fmt.Sprintf(`{"apiVersion":%q,"kind":"ExecCredential","status":%s}`, version, credential))

	config, err := clientcmd.LoadFromFile(s.kubeconfig)
	require.NoError(t, err)
	for _, user := range config.AuthInfos {
		*user = clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
			APIVersion: version, Command: "/bin/cat", Args: []string{answer}, InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		}}
	}
	require.NoError(t, clientcmd.WriteToFile(*config, s.kubeconfig))
	s.run("wait", "configmap:there").exits(exitOK)

	require.NoError(t, os.WriteFile(answer, nil, 0o600))
	s.run("wait", "configmap:there").failsWithOneLine(exitFailed, "getting credentials")
}

func TestVersion(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	assert.Equal(t, "kubectl-ready dev\n", s.run("version").exits(exitOK).out)
	assert.Equal(t, "kubectl-ready dev\n", s.run("--version").exits(exitOK).out)
	assert.JSONEq(t, `{"version":"dev"}`, s.run("version", "-ojson").exits(exitOK).out)
}

func TestCompletionUnderKubectlsName(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.pod("held", "ready.io/requires", "configmap:a")
	for typed, want := range map[string]string{
		"wait web":                  "webhook:\n:6\n",
		"release h":                 "held\n:4\n",
		"status --context t":        "test\n:4\n",
		"status --namespace kube-s": "kube-system\n:4\n",
	} {
		cmd := s.command(strings.Fields(typed)...)
		cmd.Args[0] = completerName
		out, err := cmd.Output()
		require.NoError(t, err)
		assert.Equal(t, want, string(out), typed)
	}
}

func TestLint(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.run("lint", "testdata/faulty.yaml").golden("lint")
	s.run("lint", "testdata/faulty.yaml", "-ojson").golden("lint-json")

	s.stdin = "{apiVersion: v1, kind: Pod, metadata: {name: a, annotations: {ready.io/requires: 'crd:widgets'}}, spec: {containers: [{name: a}]}}"
	assert.Contains(t, s.run("lint", "-").exits(exitOK).out, "0 errors, 0 warnings, 1 note")
	s.stdin = strings.Replace(s.stdin, "widgets", "widgets.example.com", 1)
	assert.JSONEq(t, `{"findings":[],"files":1,"templates":1}`, s.run("lint", "-", "-ojson").exits(exitOK).out)
}
