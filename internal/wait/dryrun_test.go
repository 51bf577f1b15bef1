package wait

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/requires"
)

const settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: $NS}}"

const widgetCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.$NS.example.com}
spec:
  group: $NS.example.com
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

const widget = "{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {generateName: w-}}"

func denying(operation admissionv1.Operation) http.HandlerFunc {
	return deciding(func(request *admissionv1.AdmissionRequest) *metav1.Status {
		if request.Operation != operation {
			return nil
		}
		return &metav1.Status{Message: "no " + string(operation)}
	})
}

// judge registers a validating webhook for the namespace's ConfigMaps.
func (f fixture) judge(handler http.HandlerFunc) *hookServer {
	s := newHookServer(f.t)
	s.serve(handler)
	f.hook("Validating", s.at(""), `rules: [{operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]`+ownNamespace)
	return s
}

// inForce returns a wait that began after the API server took up the webhook, and is held by text.
func (f fixture) inForce(manifest, text string) running {
	live, err := cluster.New(Unthrottled(f.cfg), nil)
	require.NoError(f.t, err)
	require.Eventually(f.t, func() bool {
		check, err := newDryRun(live, "-", f.namespace, strings.NewReader(f.expand(manifest)))
		return err == nil && strings.Contains(check.Check(f.t.Context(), nil).Message, f.expand("tried.$NS.example.com"))
	}, patience, tick)
	r := f.start("dryrun:-", manifest)
	r.heldBy(text)
	return r
}

func TestDryRunWaitsForAWebhookToAnswerAndAllow(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	j := f.judge(broken)
	r := f.inForce(settings, "[WebhookCallFailed]")
	j.serve(denying(admissionv1.Create))
	r.heldBy("no CREATE [Denied]")
	j.serve(denying(admissionv1.Delete))
	r.passes()

	left, err := server.Clientset.CoreV1().ConfigMaps(f.namespace).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	assert.Empty(t, left.Items, "a dry run creates nothing")
	f.start("webhook:$NS", "").passes() // a URL is dialled directly
}

func TestDryRunOfAnExistingObjectPassesCreateAndUpdateAdmission(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	existing := f.create(settings)
	j := f.judge(denying(admissionv1.Create))
	r := f.inForce(settings+"\n", "no CREATE [Denied]")
	j.serve(denying(admissionv1.Update))
	r.heldBy("no UPDATE [Denied]")
	j.serve(denying(admissionv1.Delete))
	r.passes()

	f.start("dryrun:-", strings.Replace(settings, "kind:", "data: {a: b}, kind:", 1)).passes()
	stored, err := server.Clientset.CoreV1().ConfigMaps(f.namespace).Get(t.Context(), "settings", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, existing.GetResourceVersion(), stored.ResourceVersion, "a dry run changes nothing")
}

func TestDryRunWaitsForAnObjectBeingDeleted(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	dying := f.create(strings.Replace(settings, "name:", "finalizers: [example.com/keep], name:", 1))
	require.NoError(t, server.Client.Delete(t.Context(), dying))
	r := f.start("dryrun:-", settings)
	r.heldBy("[Terminating]")
	require.NoError(t, server.Client.Patch(t.Context(), dying, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))
	r.passes()
}

func TestDryRunWaitsForItsKindAndNamespace(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	r := f.start("dryrun:-", widget+"\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: $NS-late}}")
	assert.Contains(t, r.heldBy("[KindNotServed]").Message, "2 of 2 objects")
	f.create(widgetCRD)
	r.heldBy("[NamespaceNotFound]")
	f.create("{apiVersion: v1, kind: Namespace, metadata: {name: $NS-late}}")
	r.passes()
}

func TestDryRunDoesNotPassWhatIsInvalidOrForbidden(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	invalid := f.start("dryrun:-", "{apiVersion: v1, kind: Pod, metadata: {generateName: p-}, spec: {}}").heldBy("[Invalid]")
	assert.Contains(t, invalid.Message, `Pod "p-*" is invalid`, "the generated name would make every try a change")
	f.start("dryrun:-", strings.Replace(settings, "kind:", "dta: {}, kind:", 1)).heldBy(`unknown field "dta" [Invalid]`)
	f.cfg = server.As("stranger")
	assert.Equal(t, "Forbidden", f.start("dryrun:-", settings).heldBy(`cannot create resource "configmaps"`).Reason)
}

func TestDryRunFailsWhenOnlyTheFileWouldCreateWhatItNeeds(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for prerequisite, dependant := range map[string]string{
		widgetCRD: widget,
		"{apiVersion: v1, kind: Namespace, metadata: {name: $NS-own}}": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: $NS-own}}",
	} {
		file := prerequisite + "\n---\n" + dependant
		r := f.start("dryrun:-", file)
		assert.Equal(t, verdict.Failed, r.heldBy("[NeedsObjectInFile]").State)
		require.ErrorIs(t, <-r.done, ErrFailed)
		f.create(prerequisite)
		f.start("dryrun:-", file).passes()
	}
}

func TestDryRunOfAFolder(t *testing.T) {
	t.Parallel()
	f, folder := newFixture(t), t.TempDir()
	for name, text := range map[string]string{"crd.yaml": widgetCRD, "widget.yaml": widget} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(f.expand(text)), 0o600))
	}
	f.start("dryrun:"+folder, "").heldBy("from " + filepath.Join(folder, "crd.yaml"))
	f.create(widgetCRD)
	f.start("dryrun:"+folder, "").passes()
}

func TestAFileThatNeverEndsDoesNotOutlastTheWait(t *testing.T) {
	t.Parallel()
	endless, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithTimeout(t.Context(), tick)
	defer cancel()
	_, err := Until(ctx, server.Config, []requires.Requirement{{Kind: requires.DryRun, Name: "-"}}, Options{Stdin: endless})
	require.ErrorIs(t, err, context.DeadlineExceeded)
}
