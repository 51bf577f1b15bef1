// Package release installs the chart on a bare API server. With no kubelet there, the
// injector's replicas run as processes, with the chart's arguments and as its account.
package release

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/hack/tools"
)

// Time-outs for a busy machine.
const (
	Patience = 90 * time.Second
	Poll     = 50 * time.Millisecond
)

// Chart is the chart's folder.
func Chart() string { return filepath.Join(tools.Root(), "charts", "readygate") }

// Release is one installation. It gates pods only in namespaces of its own, so tests can share a server.
type Release struct {
	// Name is that of the release and of its objects.
	Name, Namespace string
	// Workloads is a namespace that the release selects.
	Workloads string

	t                 *testing.T
	server            *Server
	kubeconfig, cache string
}

// New makes the namespaces, both enforcing Pod Security "restricted", and installs nothing but the CRDs.
// All releases share those, as if an earlier one had brought them.
func New(t *testing.T, server *Server) *Release {
	r := &Release{t: t, server: server, Namespace: server.Namespace(t), Workloads: server.Namespace(t), cache: t.TempDir()}
	r.Name = "readygate-" + r.Namespace
	r.kubeconfig = server.Kubeconfig(t, server.Config)
	server.crds.Do(func() {
		crds := "--filename=" + filepath.Join(Chart(), "files", "crds.yaml")
		r.Run("kubectl", "", "apply", crds)
		r.Run("kubectl", "", "annotate", crds, "meta.helm.sh/release-name=first")
		r.Run("kubectl", "", "wait", crds, "--for=condition=Established")
	})
	labels := `{"metadata":{"labels":{"release":"` + r.Name + `","pod-security.kubernetes.io/enforce":"restricted","pod-security.kubernetes.io/warn":"restricted"}}}`
	for _, name := range []string{r.Namespace, r.Workloads} {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		require.NoError(t, server.Client.Patch(t.Context(), namespace, client.RawPatch(types.MergePatchType, []byte(labels))))
	}
	return r
}

// Try runs a pinned program as an administrator, and returns its output and its error output.
func (r *Release) Try(program, stdin string, args ...string) (string, string, error) {
	path, err := tools.Path(program)
	require.NoError(r.t, err)
	cmd := exec.CommandContext(r.t.Context(), path, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+r.kubeconfig, "KUBECACHEDIR="+r.cache)
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err = cmd.Run()
	return stdout.String(), stderr.String(), err
}

// Run is Try for a program that must succeed with no warning.
func (r *Release) Run(program, stdin string, args ...string) string {
	r.t.Helper()
	stdout, stderr, err := r.Try(program, stdin, args...)
	require.NoError(r.t, err, "%s %v: %s", program, args, stderr)
	require.NotContains(r.t, stderr, "Warning:")
	return stdout
}

// HelmArgs are the arguments of `helm install`, `upgrade` or `template`.
func (r *Release) HelmArgs(verb string, more ...string) []string {
	return append([]string{
		verb, r.Name, Chart(), "--namespace=" + r.Namespace,
		"--set=webhook.namespaceSelector.matchLabels.release=" + r.Name, "--set=verify.namespace=" + r.Workloads,
	}, more...)
}

// Render returns the output of `helm template`, but for the CRDs.
func (r *Release) Render(more ...string) string {
	r.t.Helper()
	return WithoutCRDs(r.Run("helm", "", r.HelmArgs("template", more...)...))
}

// WithoutCRDs leaves out what other tests use too.
func WithoutCRDs(manifests string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(manifests, "\n---\n"), func(document string) bool {
		return strings.Contains(document, "\nkind: CustomResourceDefinition\n")
	}), "\n---\n")
}

// Install creates the rendered objects, hooks included.
func (r *Release) Install(more ...string) {
	r.t.Helper()
	objects := Objects(r.t, r.Render(more...))
	// The webhook comes last: the test pod is annotated, and nothing serves it yet.
	i := slices.IndexFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetKind() == "MutatingWebhookConfiguration" })
	objects = slices.Concat(objects[:i], objects[i+1:], objects[i:i+1])
	for _, object := range objects {
		require.NoError(r.t, r.server.Client.Create(r.t.Context(), object, client.FieldValidation("Strict")))
	}
}

// Objects splits manifests.
func Objects(t *testing.T, manifests string) []*unstructured.Unstructured {
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		var document json.RawMessage
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err)
		if len(document) > 0 && string(document) != "null" {
			object := &unstructured.Unstructured{}
			require.NoError(t, object.UnmarshalJSON(document))
			objects = append(objects, object)
		}
	}
}

// Get reads the object that has the release's name, or that name with a suffix.
func (r *Release) Get(suffix string, into client.Object) {
	r.t.Helper()
	require.NoError(r.t, r.server.Client.Get(r.t.Context(), client.ObjectKey{Namespace: r.Namespace, Name: r.Name + suffix}, into))
}

// Patch applies a JSON patch, as an administrator, to the object with the release's name.
func (r *Release) Patch(object client.Object, patch string) {
	r.t.Helper()
	r.Get("", object)
	require.NoError(r.t, r.server.Client.Patch(r.t.Context(), object, client.RawPatch(types.JSONPatchType, []byte(patch))))
}

// Account authenticates as a ServiceAccount in the release's namespace.
func (r *Release) Account(name string) *rest.Config {
	return r.server.As("system:serviceaccount:"+r.Namespace+":"+name, "system:serviceaccounts", "system:serviceaccounts:"+r.Namespace)
}

// Pod returns a pod for the Workloads namespace that meets Pod Security "restricted".
func (r *Release) Pod(annotations map[string]string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.Workloads, GenerateName: "app-", Annotations: annotations},
		Spec: corev1.PodSpec{
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot:   new(true),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{{Name: "app", Image: "app", SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false),
				Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			}}},
		},
	}
}

// Admit dry-runs an annotated pod, and fails unless it gets its gate.
func (r *Release) Admit() error {
	pod := r.Pod(map[string]string{"ready.io/requires": "crd:widgets"})
	if err := r.server.Client.Create(context.Background(), pod, client.DryRunAll); err != nil {
		return err
	}
	if len(pod.Spec.InitContainers) == 0 {
		return errors.New("the pod got no gate")
	}
	return nil
}
