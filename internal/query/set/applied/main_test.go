package applied_test

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/query/set/applied"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/test/apiserver"
	"ready.io/readygate/test/pki"
	"ready.io/readygate/test/webhooks"
)

var server *apiserver.Server

func TestMain(m *testing.M) { apiserver.Main(&server, m.Run) }

// user works in a namespace with real programs, and compares as the one whom config names.
type user struct {
	t                     *testing.T
	namespace, kubeconfig string
	config                *rest.Config
}

func newUser(t *testing.T) user {
	t.Parallel()
	return user{t, server.Namespace(t), server.Kubeconfig(t, server.Config), server.Config}
}

// reader has no right to make a dry run.
func (u user) reader() user {
	u.config = server.As("reader")
	return u
}

func (u user) try(command string, stdin ...string) (string, error) {
	args := strings.Fields(command)
	program, err := tools.Path(args[0])
	require.NoError(u.t, err)
	cmd := exec.CommandContext(u.t.Context(), program, append(args[1:], "-n", u.namespace, "--kubeconfig", u.kubeconfig)...)
	cmd.Stdin = strings.NewReader("---\n" + strings.Join(stdin, "\n---\n"))
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (u user) run(command string, stdin ...string) string {
	u.t.Helper()
	out, err := u.try(command, stdin...)
	require.NoError(u.t, err, out)
	return out
}

func (u user) tryCompare(text string) (finding applied.Finding, dryRuns int, err error) {
	manifest, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(u.t, err)
	var live unstructured.Unstructured
	require.NoError(u.t, live.UnmarshalJSON(manifest))
	mapping, err := server.Client.RESTMapper().RESTMapping(live.GroupVersionKind().GroupKind(), live.GroupVersionKind().Version)
	require.NoError(u.t, err)
	preferred, err := server.Client.RESTMapper().RESTMapping(live.GroupVersionKind().GroupKind())
	require.NoError(u.t, err)
	live.SetGroupVersionKind(preferred.GroupVersionKind)
	require.NoError(u.t, server.Client.Get(u.t.Context(), client.ObjectKey{Namespace: u.namespace, Name: live.GetName()}, &live))
	liveJSON, err := live.MarshalJSON()
	require.NoError(u.t, err)
	connection, err := cluster.New(u.config, nil)
	require.NoError(u.t, err)
	finding, err = applied.Compare(u.t.Context(), manifest, liveJSON, func(ctx context.Context, object []byte) ([]byte, error) {
		dryRuns++
		var named metav1.PartialObjectMetadata
		require.NoError(u.t, json.Unmarshal(object, &named))
		target := gates.Objects{Resource: mapping.Resource, Namespace: live.GetNamespace(), Name: named.Name}
		return connection.DryRun(ctx, target, object, metav1.FieldValidationIgnore)
	})
	return finding, dryRuns, err
}

func (u user) compare(manifest string) applied.Finding {
	u.t.Helper()
	finding, _, err := u.tryCompare(manifest)
	require.NoError(u.t, err)
	return finding
}

func (u user) isHeld(manifest, message string) applied.Finding {
	u.t.Helper()
	finding := u.compare(manifest)
	assert.True(u.t, finding.NotApplied, "%+v\n%s", finding, manifest)
	assert.Contains(u.t, finding.Message, message)
	return finding
}

func (u user) isNotChecked(manifest, why string) {
	u.t.Helper()
	finding := u.compare(manifest)
	assert.False(u.t, finding.NotApplied, finding.Message)
	assert.Contains(u.t, finding.NotChecked, why, manifest)
}

func (u user) passesWithNoRequest(manifests ...string) {
	u.t.Helper()
	for _, manifest := range manifests {
		finding, dryRuns, err := u.tryCompare(manifest)
		require.NoError(u.t, err)
		assert.Zero(u.t, finding, manifest)
		assert.Zero(u.t, dryRuns, manifest)
	}
}

// admit sends images from docker.io to a mirror, and denies, by repeating it, whatever has the word "banned" or its base64.
func admit(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	_ = json.NewDecoder(r.Body).Decode(&review)
	object := review.Request.Object.Raw
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	for _, word := range []string{"banned", "YmFubmVk"} {
		if bytes.Contains(object, []byte(word)) {
			review.Response.Allowed, review.Response.Result = false, &metav1.Status{Message: word + " is against policy"}
		}
	}
	patch, _ := jsonpatch.CreatePatch(object, bytes.ReplaceAll(object, []byte(`"image":"docker.io/`), []byte(`"image":"mirror.example/hub/`)))
	review.Response.Patch, _ = json.Marshal(patch)
	review.Response.PatchType = new(admissionv1.PatchTypeJSONPatch)
	_ = json.NewEncoder(w).Encode(review)
}

// webhook returns once admit sees the operations in the namespace.
func (u user) webhook(operations ...registrationv1.OperationType) *httptest.Server {
	hook := httptest.NewTLSServer(http.HandlerFunc(admit))
	u.t.Cleanup(hook.Close)
	require.NoError(u.t, server.Client.Create(u.t.Context(), webhooks.Hook{
		Name: "policy.example.com", Namespace: u.namespace,
		To: registrationv1.WebhookClientConfig{URL: &hook.URL, CABundle: pki.PEM(hook.Certificate())},
		Rule: registrationv1.RuleWithOperations{Operations: operations, Rule: registrationv1.Rule{
			APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"*"}, Scope: new(registrationv1.NamespacedScope),
		}},
	}.Mutating(u.namespace)))
	require.Eventually(u.t, func() bool {
		probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: u.namespace, Name: "banned"}}
		return server.Client.Create(u.t.Context(), probe, client.DryRunAll) != nil
	}, time.Minute, 10*time.Millisecond)
	return hook
}
