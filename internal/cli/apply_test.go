package cli

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/internal/apply"
	"ready.io/readygate/internal/manifest"
	"ready.io/readygate/internal/wait"
	"ready.io/readygate/test/apiserver"
	"ready.io/readygate/test/loopback"
	"ready.io/readygate/test/pki"
)

const appliedCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.$NS.example.com}
spec:
  group: $NS.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}]`

const appliedWidget = "{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {name: w}, size: 1}"

func appliedConfigMap(name, metadata string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, %s}, data: {a: b}}", name, metadata)
}

// piping gives the documents as standard input, with the namespace for $NS.
func (s shell) piping(documents ...string) shell {
	s.stdin = "---\n" + strings.ReplaceAll(strings.Join(documents, "\n---\n"), "$NS", s.namespace) + "\n"
	return s
}

func (s shell) objects() []manifest.Object {
	objects, err := manifest.Objects(manifest.Stdin, strings.NewReader(s.stdin))
	require.NoError(s.t, err)
	return objects
}

// live returns those of the piped objects that exist, by kind and name.
func (s shell) live() map[string]*unstructured.Unstructured {
	found := map[string]*unstructured.Unstructured{}
	for _, o := range s.objects() {
		live := &unstructured.Unstructured{}
		live.SetGroupVersionKind(o.GroupVersionKind())
		if server.Client.Get(s.t.Context(), client.ObjectKey{Namespace: s.namespace, Name: o.Metadata.Name}, live) == nil {
			found[o.String()] = live
		}
	}
	return found
}

func (s shell) edit(object client.Object, patch string) {
	require.NoError(s.t, server.Client.Patch(s.t.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch)), client.FieldOwner("someone-else")))
}

// labellingHook gives ConfigMaps with the label hooked=yes another, and denies the one named "bad".
// It has no certificate until it is up.
func (s shell) labellingHook(failurePolicy string) (configuration string, up *atomic.Bool) {
	up = new(atomic.Bool)
	ca := pki.CA(s.t, -time.Hour, time.Hour)
	leaf := pki.Leaf(s.t, ca, "localhost", -time.Hour, time.Hour)
	hook := loopback.HTTPS(s.t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if !assert.NoError(s.t, json.NewDecoder(r.Body).Decode(&review)) {
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch)}
		review.Response.Patch = []byte(`[{"op":"add","path":"/metadata/labels/admitted","value":"true"}]`)
		if review.Request.Name == "bad" {
			review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: &metav1.Status{Message: "no bad names"}}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	}), &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if !up.Load() {
			return nil, errors.New("no certificate yet")
		}
		return leaf, nil
	}})
	s.t.Cleanup(func() {
		_ = server.Clientset.AdmissionregistrationV1().MutatingWebhookConfigurations().Delete(context.Background(), s.namespace, metav1.DeleteOptions{})
	})
	return fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: $NS}
webhooks:
- name: label.$NS.example.com
  clientConfig: {url: %q, caBundle: %s}
  failurePolicy: %s
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
  objectSelector: {matchLabels: {hooked: "yes"}}
  sideEffects: None
  admissionReviewVersions: [v1]`,
		strings.Replace(hook.URL, "127.0.0.1", "localhost", 1), base64.StdEncoding.EncodeToString(pki.PEM(ca.Leaf)), failurePolicy), up
}

const hookedLabels = `labels: {hooked: "yes"}`

func TestApplyHoldsAnObjectUntilItsHookWorks(t *testing.T) {
	t.Parallel()
	for _, failurePolicy := range []string{"Fail", "Ignore"} {
		t.Run(failurePolicy, func(t *testing.T) {
			t.Parallel()
			s := newShell(t)
			hook, up := s.labellingHook(failurePolicy)
			s = s.piping(appliedConfigMap("hooked", hookedLabels), appliedConfigMap("plain", ""), hook)
			first := s.start("apply", "-f", "-")
			first.await("waits until MutatingWebhookConfiguration " + s.namespace + " works: ")
			require.NoError(t, first.cmd.Process.Signal(os.Interrupt))
			r := first.finish().exits(130)
			assert.Contains(t, r.out, "applied      ConfigMap "+s.namespace+"/plain\n")
			assert.Contains(t, r.out, "not applied  ConfigMap "+s.namespace+"/hooked\n")
			assert.Contains(t, r.err, "2 of 3 objects applied")
			require.NotContains(t, s.live(), "ConfigMap hooked")

			second := s.start("apply", "-f", "-")
			second.await("hook label.")
			up.Store(true)
			assert.Contains(t, second.finish().exits(0).out, "ready after")
			assert.Equal(t, "true", s.live()["ConfigMap hooked"].GetLabels()["admitted"])
		})
	}
}

func TestASecondApplyChangesNothing(t *testing.T) {
	t.Parallel()
	s := newShell(t).piping(appliedWidget, appliedCRD, appliedConfigMap("saved", `resourceVersion: "1", uid: old`),
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}, rules: [], aggregationRule: {clusterRoleSelectors: [{matchLabels: {to: $NS}}]}}")
	s.run("apply", "-f", "-").exits(0)
	s.edit(s.live()["ClusterRole "+s.namespace], `{"rules":[{"apiGroups":[""],"resources":["pods"],"verbs":["get"]}]}`)
	before := s.live()
	require.Len(t, before, 4)
	s.run("apply", "-f", "-").exits(0)
	s.run("apply", "-f", "-", "--force-conflicts").exits(0)
	assert.Equal(t, before, s.live())
}

func TestApplyLeavesWhatAnOperatorHasFilledIn(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	hook, up := s.labellingHook("Fail")
	up.Store(true)
	var unfilled []string
	for line := range strings.Lines(hook) {
		if before, _, found := strings.Cut(line, "caBundle: "); found {
			line = before + "caBundle: Cg==}\n"
		} else if strings.HasPrefix(line, "  rules:") {
			line = "  rules: []\n"
		}
		unfilled = append(unfilled, line)
	}
	operator := s.piping(hook).objects()[0].JSON
	s = s.piping(strings.Join(unfilled, ""), appliedConfigMap("hooked", hookedLabels))
	first := s.start("apply", "-f", "-")
	first.await("[NoRules]")
	s.edit(s.live()["MutatingWebhookConfiguration "+s.namespace], string(operator))
	first.finish().exits(0)
	before := s.live()
	assert.Equal(t, "true", before["ConfigMap hooked"].GetLabels()["admitted"])
	s.run("apply", "-f", "-").exits(0)
	assert.Equal(t, before, s.live())
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestAnApplyThatEndsAtAnyWriteIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	for last := range int32(4) {
		t.Run(fmt.Sprint(last), func(t *testing.T) {
			t.Parallel()
			s := newShell(t)
			hook, up := s.labellingHook("Ignore")
			up.Store(true)
			s = s.piping(appliedWidget, appliedConfigMap("hooked", hookedLabels), appliedCRD, hook)
			ctx, interrupt := context.WithTimeout(t.Context(), patience)
			defer interrupt()
			var writes atomic.Int32
			cfg := rest.CopyConfig(server.Config)
			cfg.Wrap(func(next http.RoundTripper) http.RoundTripper {
				return roundTripFunc(func(r *http.Request) (*http.Response, error) {
					response, err := next.RoundTrip(r)
					if err == nil && r.Method == http.MethodPatch && writes.Add(1) > last {
						interrupt()
						return nil, errors.Join(response.Body.Close(), ctx.Err())
					}
					return response, err
				})
			})
			_, err := apply.Run(ctx, cfg, s.objects(), apply.Options{Namespace: s.namespace, Progress: func(wait.Report) {}})
			require.ErrorIs(t, err, context.Canceled)

			s.run("apply", "-f", "-").exits(0)
			live := s.live()
			require.Len(t, live, 4)
			assert.Equal(t, "true", live["ConfigMap hooked"].GetLabels()["admitted"])
		})
	}
}

func TestApplyWaitsForWhatNoManifestShows(t *testing.T) {
	t.Parallel()
	s := newShell(t).piping(appliedWidget, appliedConfigMap("late", "annotations: {ready.io/apply-after: 'configmap:signal'}"), appliedConfigMap("far", "namespace: $NS-2"))
	p := s.start("apply", "-f", "-", "-o", "json")
	for _, reason := range []string{"[KindNotServed]", "waits until configmap:signal holds", "[NamespaceNotFound]"} {
		p.await(reason)
	}
	require.Empty(t, s.live())
	server.Create(t, s.namespace, appliedCRD)
	s.configMap("signal")
	s.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace + "-2"}})
	var document applyDocument
	require.NoError(t, json.Unmarshal([]byte(p.finish().exits(0).out), &document))
	assert.Equal(t, "ready", document.Outcome)
	assert.Len(t, document.Applied, 3)
	assert.Empty(t, document.NotApplied)
}

func TestApplySendsAgainAfterAnErrorThatWillPass(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	hook, up := s.labellingHook("Fail")
	old := s.configMap("old")
	s.edit(old, `{"metadata":{"finalizers":["example.com/hold"]}}`)
	require.NoError(t, server.Client.Delete(t.Context(), old))
	server.Create(t, s.namespace, hook) // not part of the manifest, so nothing is known of it
	loaded := s.start("wait", "webhook:"+s.namespace)
	loaded.await("[WebhookCallFailed]")

	s = s.piping(appliedConfigMap("old", ""), appliedConfigMap("hooked", hookedLabels),
		`{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {ready.io/ready-when: "true"}}, spec: {serviceAccountName: late, containers: [{name: a, image: a}]}}`)
	p := s.start("apply", "-f", "-")
	for _, cause := range []string{"[Terminating]", "[WebhookCallFailed]", `serviceaccount "late" not found`} {
		p.await(cause)
	}
	up.Store(true)
	s.edit(old, `{"metadata":{"finalizers":null}}`)
	s.create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "late"}})
	loaded.finish().exits(0)
	p.finish().exits(0)
	live := s.live()
	require.Len(t, live, 3)
	assert.NotEqual(t, old.UID, live["ConfigMap old"].GetUID())
}

func TestApplyTakesMoreObjectsThanItSendsAtOnce(t *testing.T) {
	t.Parallel()
	var documents []string
	for i := range 100 {
		documents = append(documents, appliedConfigMap(fmt.Sprint("c", i), ""))
	}
	assert.Contains(t, newShell(t).piping(documents...).run("apply", "-f", "-").exits(0).out, "apply: 100 objects")
}

func TestARefusalStopsWhatDependsOnTheObject(t *testing.T) {
	t.Parallel()
	const user = "{apiVersion: v1, kind: Pod, metadata: {name: user}, spec: {containers: [{name: a, image: a, envFrom: [{configMapRef: {name: bad}}]}]}}"
	bad := appliedConfigMap("bad", hookedLabels)
	for name, arrange := range map[string]func(s shell) (_ shell, documents []string){
		"denial": func(s shell) (shell, []string) {
			hook, up := s.labellingHook("Fail")
			up.Store(true)
			return s, []string{bad, hook}
		},
		"conflict": func(s shell) (shell, []string) {
			s.edit(s.configMap("bad"), `{"data":{"a":"theirs"}}`)
			return s, []string{bad}
		},
		"invalid": func(s shell) (shell, []string) { return s, []string{strings.Replace(bad, "data: {a", "dta: {a", 1)} },
		"forbidden": func(s shell) (shell, []string) {
			return s.as(apiserver.Rule("patch,create", "serviceaccounts,pods")), []string{bad}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, documents := arrange(newShell(t))
			s = s.piping(append(documents, user, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: other}}")...)
			r := s.run("apply", "-f", "-").exits(1)
			r.out = r.out[strings.Index(r.out, "applied      "):] // the progress before it depends on timing
			r.golden("apply-" + name)
			assert.Contains(t, s.live(), "ServiceAccount other")
			assert.NotContains(t, s.live(), "Pod user")
		})
	}
}

func TestAfterARefusalApplyDoesNotWaitForWhatMayNeverCome(t *testing.T) {
	t.Parallel()
	r := newShell(t).piping(appliedWidget, appliedConfigMap("Not_A_Name", "")).run("apply", "-f", "-", "--timeout=1h").exits(1)
	assert.Contains(t, r.err, "[Invalid]")
	assert.Contains(t, r.err, "[KindNotServed]")
}

func TestForceConflictsTakesAFieldOver(t *testing.T) {
	t.Parallel()
	s := newShell(t).piping(appliedConfigMap("shared", ""))
	s.edit(s.configMap("shared"), `{"data":{"a":"theirs"}}`)
	s.run("apply", "-f", "-", "--force-conflicts").exits(0)
	assert.Equal(t, map[string]any{"a": "b"}, s.live()["ConfigMap shared"].Object["data"])
}

func TestApplyRemovesWhatAClientSideApplyHadSet(t *testing.T) {
	t.Parallel()
	s := newShell(t).piping(appliedConfigMap("old", ""))
	old := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "old"}, Data: map[string]string{"a": "first", "dropped": "x"}}
	old.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"old"},"data":{"a":"first","dropped":"x"}}`}
	require.NoError(t, server.Client.Create(t.Context(), old, client.FieldOwner("kubectl-client-side-apply")))
	s.run("apply", "-f", "-").exits(0)
	assert.Equal(t, map[string]any{"a": "b"}, s.live()["ConfigMap old"].Object["data"])
}

func TestNothingIsAppliedFromAManifestThatCannotBeReadOrOrdered(t *testing.T) {
	t.Parallel()
	for says, document := range map[string]string{
		"line 4":                         "a: b: c",
		"no order that works":            appliedConfigMap("loop", "annotations: {ready.io/apply-after: 'configmap:loop'}"),
		"does not serve this kind in v1": "{apiVersion: v1, kind: ConfigMpa, metadata: {name: a}}",
	} {
		s := newShell(t).piping(appliedConfigMap("good", ""))
		r := s.piping(appliedConfigMap("good", ""), document).run("apply", "-f", "-").exits(2)
		assert.Contains(t, r.err, "error: nothing was applied: ")
		assert.Contains(t, r.err, says)
		assert.Empty(t, s.live())
	}
}

func TestApplyPrintShowsTheOrderAndAppliesNothing(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	hook, _ := s.labellingHook("Fail")
	s = s.piping(appliedWidget, appliedConfigMap("hooked", hookedLabels), appliedConfigMap("test", "annotations: {helm.sh/hook: test}"), appliedCRD, hook)
	s.run("apply", "-f", "-", "--print").golden("apply-print")
	assert.Empty(t, s.live())
}
