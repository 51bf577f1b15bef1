package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/pkg/requires"
	"ready.io/readygate/test/apiserver"
)

func configMapText(name string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}\n"
}

const deploymentText = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: web}]}}}}
`

func folder(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	return root
}

// rollOut plays the controller of the Deployment web.
func (s shell) rollOut(status string) {
	_, err := server.Clientset.AppsV1().Deployments(s.namespace).Patch(s.t.Context(), "web", types.MergePatchType,
		[]byte(`{"status":{"observedGeneration":1,"replicas":1,"updatedReplicas":1,`+status+`}}`), metav1.PatchOptions{}, "status")
	require.NoError(s.t, err)
}

const (
	available = `"readyReplicas":1,"availableReplicas":1`
	stalled   = `"conditions":[{"type":"Progressing","status":"False","reason":"ProgressDeadlineExceeded"}]`
)

func TestWaitForAManifestLogsEachObjectsChanges(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.configMap("there")
	s.stdin = configMapText("there") + "---\n" + configMapText("late")
	s.run("wait", "-f", "-", "--timeout=0").golden("wait-set-once")
	s.run("wait", "-f", "-", "--timeout=0", "-ojson").golden("wait-set-json")

	p := s.start("wait", "-f", "-")
	p.await("waiting  configmap:")
	s.configMap("late")
	assert.Regexp(t, `\nok +configmap:\S+/late: after \S+\nok +manifest:"-": 2 objects\nslowest  configmap:\S+/late: \S+\nready after`, p.finish().exits(exitOK).out)
}

func TestTheLogAndTheSummaryTellEachCauseOnce(t *testing.T) {
	t.Parallel()
	const service = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}\n"
	s := newShell(t).withManifest(deploymentText, service)
	server.Create(t, s.namespace, deploymentText)
	server.Create(t, s.namespace, service)
	server.Create(t, s.namespace, "{apiVersion: v1, kind: Pod, metadata: {name: web-1, labels: {app: web}}, spec: {schedulingGates: [{name: quota}], containers: [{name: app, image: web}]}}")
	s.rollOut(`"readyReplicas":0`)
	r := s.run("wait", "-f", "-", "--timeout=0").exits(exitTimedOut)
	for _, output := range []string{r.out, r.err} {
		assert.Equal(t, 1, strings.Count(output, "is held by scheduling gate quota"), output)
		assert.Contains(t, output, "this holds up service:"+s.namespace+"/web")
	}
	assert.Contains(t, s.run("wait", "-f", "-", "--timeout=0", "-ojson").out, `"heldBy": "deployment:`+s.namespace+`/web"`)
}

func TestWaitReadsWhatKubectlWould(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	root := folder(t, map[string]string{
		"a.yaml": configMapText("a"), "below/b.yml": configMapText("b"),
		"below/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization, namePrefix: ci-, resources: [b.yml]}",
	})
	site := httptest.NewServer(http.FileServer(http.Dir(root)))
	defer site.Close()
	printed := func(args ...string) string {
		return strings.ReplaceAll(s.run(append([]string{"wait", "--print"}, args...)...).exits(exitOK).out, s.namespace+"/", "")
	}
	assert.Equal(t, "configmap:a\n", printed("-f", root))
	assert.Equal(t, "configmap:ci-b\n", printed("-k", filepath.Join(root, "below")))
	assert.Equal(t, "configmap:a\nconfigmap:b\ncrd:c\n", printed("-f", site.URL+"/a.yaml", "-f", filepath.Join(root, "below", "b.yml"), "crd:c"))

	for message, args := range map[string][]string{
		"name its folder with -k": {"-f", root, "-R"},
		"no such file":            {"-f", filepath.Join(root, "missing.yaml")},
		"404 Not Found":           {"-f", site.URL + "/missing.yaml"},
		"holds no object":         {"-f", writeFile(t, "empty.yaml", "# nothing\n")},
		"line 1":                  {"-f", writeFile(t, "broken.yaml", "a: [")},
		"kustomization":           {"-k", root},
		"only once":               {"-f", "-", "dryrun:-"},
		"write KIND[.GROUP]":      {"-f", root, "--test", "Widget"},
		"there is none":           {"crd:a", "--test", "Widget exists=true"},
	} {
		s.stdin = configMapText("a")
		r := s.run(append([]string{"wait"}, args...)...).exits(exitUsage)
		assert.Contains(t, r.err, message)
		assert.Equal(t, 1, strings.Count(r.err, "\n"), r.err)
	}
}

func TestOnlyASetGivesUpByDefaultAndATestReplacesTheRule(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	server.Create(t, s.namespace, deploymentText)
	s.rollOut(stalled)
	file := writeFile(t, "web.yaml", deploymentText)
	assert.Contains(t, s.run("wait", "-f", file).exits(exitFailed).err, "[RolloutStalled]")
	s.run("wait", "deployment:web", "--fail-fast").exits(exitFailed)
	s.run("wait", "-f", file, "--fail-fast=false", "--timeout=0").exits(exitTimedOut)
	s.run("wait", "deployment:web", "--timeout=0").exits(exitTimedOut)
	r := s.run("wait", "-f", file, "--test", `Deployment.apps cel=status.replicas == 1`, "--test", "widgets exists=true").exits(exitOK)
	assert.Contains(t, r.out, "has no widgets to test")
}

func TestALargeSetNeverScrollsATerminal(t *testing.T) {
	t.Parallel()
	const lines = 8
	s := newShell(t)
	var documents []string
	for i := range 300 {
		documents = append(documents, configMapText(fmt.Sprint("c", i)))
	}
	screen := s.onTerminal(200, lines, "NO_COLOR=1", "wait", "-f", writeFile(t, "all.yaml", strings.Join(documents, "---\n")))
	screen.await("0 of 300 objects ready")
	s.configMap("c0")
	screen.await("1 of 300 objects ready")
	screen.await("/c1 does not exist [NotFound]")
	for frame := range strings.SplitSeq(screen.out.String(), wrapOn) {
		assert.Less(t, strings.Count(frame, "\n"), lines)
	}
}

const widgetCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.%[1]s.example.com}, spec: {group: %[1]s.example.com,
  scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`

func TestWaitForAReleaseOfEitherHelm(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"helm3", "helm"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			s := newShell(t)
			path, err := tools.Path(program)
			require.NoError(t, err)
			chart := folder(t, map[string]string{
				"Chart.yaml":            "{apiVersion: v2, name: shop, version: 1.0.0}",
				"crds/widgets.yaml":     fmt.Sprintf(widgetCRD, s.namespace),
				"templates/web.yaml":    deploymentText,
				"templates/secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: {{ .Values.name }} }, stringData: {password: hunter2}}",
				"templates/test.yaml":   "{apiVersion: v1, kind: ConfigMap, metadata: {name: test, annotations: {helm.sh/hook: test}}}",
			})
			helm := func(name string) error {
				cmd := exec.CommandContext(t.Context(), path, "upgrade", "--install", "shop", chart, "--set=name="+name, "-n", s.namespace, "--kubeconfig", s.kubeconfig)
				out, err := cmd.CombinedOutput()
				t.Log(string(out))
				return err
			}
			p := s.start("wait", "helm:shop", "-ojson")
			p.await("release " + s.namespace + "/shop does not exist [NotFound]")
			require.NoError(t, helm("first"))
			p.await("waiting  deployment:")
			s.rollOut(available)
			r := p.finish().exits(exitOK)
			var document waitDocument
			require.NoError(t, json.Unmarshal([]byte(r.out), &document))
			require.Len(t, document.Requirements[0].Objects, 3)
			assert.Positive(t, document.Requirements[0].Objects[0].Waited)
			assert.NotContains(t, r.out+r.err, "hunter2")

			require.NoError(t, helm("second"))
			printed := s.run("wait", "--print", "helm:shop").exits(exitOK).out
			assert.Equal(t, strings.ReplaceAll("deployment:$/web\ncrd:widgets.$.example.com\nsecret:$/second\n", "$", s.namespace), printed)
			_, err = requires.Parse(printed)
			require.NoError(t, err)
			assert.Contains(t, s.run("wait", "helm:shpo", "--timeout=0").exits(exitTimedOut).err, "Did you mean shop?")
			assert.Contains(t, s.as(apiserver.Rule("get", "configmaps")).run("wait", "helm:shop", "--timeout=0").exits(exitTimedOut).err, "you may not list secrets")

			require.Error(t, helm("Not_A_Name"))
			assert.Contains(t, s.run("wait", "helm:shop").exits(exitFailed).err, "revision 3 of release "+s.namespace+"/shop has failed")
			_, err = server.Clientset.CoreV1().Secrets(s.namespace).Patch(t.Context(), "sh.helm.release.v1.shop.v3", types.MergePatchType,
				[]byte(`{"data":{"release":"AAAA"}}`), metav1.PatchOptions{})
			require.NoError(t, err)
			assert.Contains(t, s.run("wait", "helm:shop").exits(exitFailed).err, "is damaged [ReleaseUnreadable]")
		})
	}
}
