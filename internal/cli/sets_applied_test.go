package cli

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/apiserver"
	"ready.io/readygate/test/pki"
	"ready.io/readygate/test/webhooks"
)

// tryTool runs kubectl or Helm in the shell's namespace.
func (s shell) tryTool(program string, args ...string) (string, error) {
	path, err := tools.Path(program)
	require.NoError(s.t, err)
	cmd := exec.CommandContext(s.t.Context(), path, append(args, "-n", s.namespace, "--kubeconfig", s.kubeconfig)...)
	cmd.Stdin = strings.NewReader(s.stdin)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (s shell) tool(program string, args ...string) string {
	s.t.Helper()
	out, err := s.tryTool(program, args...)
	require.NoError(s.t, err, out)
	return out
}

// checkOnce waits with no patience, and returns both streams.
func (s shell) checkOnce(code int, args ...string) string {
	s.t.Helper()
	r := s.run(append([]string{"wait", "--timeout=0"}, args...)...).exits(code)
	return r.out + r.err
}

// withManifest puts documents on standard input.
func (s shell) withManifest(documents ...string) shell {
	s.stdin = "---\n" + strings.Join(documents, "\n---\n")
	return s
}

// mirrorImages sends images from docker.io to a mirror, and denies whatever has the word "banned".
func mirrorImages(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	_ = json.NewDecoder(r.Body).Decode(&review)
	object := review.Request.Object.Raw
	operations, _ := jsonpatch.CreatePatch(object, bytes.ReplaceAll(object, []byte(`"image":"docker.io/`), []byte(`"image":"mirror.example/`)))
	patch, _ := json.Marshal(operations)
	review.Response = &admissionv1.AdmissionResponse{
		UID: review.Request.UID, Allowed: !bytes.Contains(object, []byte("banned")), Result: &metav1.Status{Message: "it is against policy"},
		Patch: patch, PatchType: new(admissionv1.PatchTypeJSONPatch),
	}
	_ = json.NewEncoder(w).Encode(review)
}

func (s shell) installImageWebhook() {
	hook := httptest.NewTLSServer(http.HandlerFunc(mirrorImages))
	s.t.Cleanup(hook.Close)
	rule := webhooks.On("configmaps", registrationv1.Create, registrationv1.Update)
	rule.APIGroups, rule.Resources = append(rule.APIGroups, "apps"), append(rule.Resources, "deployments")
	s.create(webhooks.Hook{
		Name: "images.example.com", Namespace: s.namespace, Rule: rule,
		To: registrationv1.WebhookClientConfig{URL: &hook.URL, CABundle: pki.PEM(hook.Certificate())},
	}.Mutating(s.namespace))
	require.Eventually(s.t, func() bool {
		probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "banned"}}
		return server.Client.Create(s.t.Context(), probe, client.DryRunAll) != nil
	}, patience, tick)
}

func TestAManifestWhoseUpdateWasRefusedIsHeld(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"--server-side=false", "--server-side=true"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			s := newShell(t)
			s.installImageWebhook()
			version := func(tag string) shell {
				return s.withManifest(strings.Replace(deploymentText, "image: web", "image: 'docker.io/web:"+tag+"'", 1))
			}
			version("1").tool("kubectl", "apply", way, "-f", "-")
			require.Contains(t, s.tool("kubectl", "get", "deployment", "-owide"), "mirror.example/web:1")
			s.rollOut(available)
			version("1").checkOnce(exitOK, "-f", "-")
			readOnly := apiserver.Rule("get,list,watch", "deployments,replicasets,pods,events")
			readOnly.APIGroups = append(readOnly.APIGroups, "apps")
			version("1").as(readOnly).checkOnce(exitOK, "-f", "-")

			_, err := version("banned").tryTool("kubectl", "apply", way, "-f", "-")
			require.Error(t, err)
			assert.Regexp(t, `(?s)web:banned.*\[NotApplied\]`, version("banned").checkOnce(exitTimedOut, "-f", "-"))
			assert.Contains(t, version("banned").as(readOnly).checkOnce(exitTimedOut, "-f", "-"), "[NotApplied]")

			p := version("2").start("wait", "-f", "-")
			p.await("[NotApplied]")
			version("2").tool("kubectl", "apply", way, "-f", "-")
			s.rollOut(available + `,"observedGeneration":2`)
			p.finish().exits(exitOK)
		})
	}
}
