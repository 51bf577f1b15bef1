package gates_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/internal/query/tenancy"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
	"ready.io/readygate/test/apiserver"
)

// catchUp bounds the wait for the API server's own caches: the authorizer and discovery.
const catchUp = time.Minute

var server *apiserver.Server

func TestMain(m *testing.M) {
	apiserver.Main(&server, m.Run)
}

// world is a namespace with a pod in it that asks. In any text given to its
// methods, $NS stands for that namespace, which also makes cluster-wide names unique.
type world struct {
	*testing.T
	ns      string
	waiter  query.Waiter
	policy  query.Policy
	cluster gates.Reader
	network *network
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	ns := server.Namespace(t)
	w := &world{
		T: t, ns: ns, network: &network{},
		waiter: query.Waiter{Namespace: ns, Pod: "waiter", Account: "default", Node: "node-1"},
		policy: query.Policy{Rules: tenancy.Rules{AllowSecrets: true}},
	}
	w.connect(server.Config)
	return w
}

func (w *world) connect(cfg *rest.Config) {
	cluster, err := cluster.New(cfg, w.network.dial)
	require.NoError(w, err)
	w.cluster = cluster
}

// fromCommandLine returns the same world as a script sees it.
func (w *world) fromCommandLine() *world {
	script := *w
	script.waiter = query.Waiter{Namespace: w.ns}
	return &script
}

func (w *world) expand(text string) string { return strings.ReplaceAll(text, "$NS", w.ns) }

func parse(t testing.TB, text string) requires.Requirement {
	t.Helper()
	parsed, err := requires.Parse(text)
	require.NoError(t, err)
	require.Len(t, parsed, 1)
	return parsed[0]
}

func (w *world) check(requirement string) gates.Result {
	w.Helper()
	return query.Bind(parse(w, w.expand(requirement)), w.waiter, w.policy).Check(w.Context(), w.cluster)
}

// facts are what the checks report, before anything is concluded for the waiter.
func (w *world) facts(requirement string) gates.Result {
	return query.Bind(parse(w, w.expand(requirement)), w.waiter, w.policy).Evaluate(w.Context(), w.cluster)
}

// held asserts that the requirement waits for this reason, and says what was seen.
func (w *world) held(requirement, reason string, seen ...string) gates.Result {
	w.Helper()
	return w.blocked(gates.Waiting, requirement, reason, seen...)
}

func (w *world) blocked(state gates.State, requirement, reason string, seen ...string) gates.Result {
	w.Helper()
	result := w.check(requirement)
	require.Equal(w, reason, result.Reason, "%s: %+v", requirement, result)
	require.Equal(w, state, result.State)
	assert.NotEmpty(w, result.Message)
	assert.NotEmpty(w, result.Hint)
	assert.NotContains(w, result.Message+result.Hint, "%!")
	for _, text := range seen {
		assert.Contains(w, result.Message, w.expand(text))
	}
	return result
}

func (w *world) released(requirement string) gates.Result {
	w.Helper()
	result := w.check(requirement)
	require.Equal(w, gates.Ready, result.State, "%s: %+v", requirement, result)
	return result
}

// settles is held, or with no reason released, once the API server has caught up.
func (w *world) settles(requirement, reason string, seen ...string) gates.Result {
	w.Helper()
	query := query.Bind(parse(w, w.expand(requirement)), w.waiter, w.policy)
	require.EventuallyWithT(w, func(t *assert.CollectT) {
		result := query.Check(w.Context(), w.cluster)
		assert.Equal(t, reason, result.Reason, "%s: %+v", requirement, result)
	}, catchUp, 20*time.Millisecond)
	if reason == "" {
		return w.released(requirement)
	}
	return w.held(requirement, reason, seen...)
}

type object = *unstructured.Unstructured

// create takes "API-VERSION KIND [NAMESPACE/]NAME" and the other fields as the inside of a YAML flow map.
func (w *world) create(header, fields string, args ...any) object {
	w.Helper()
	o := &unstructured.Unstructured{}
	require.NoError(w, yaml.Unmarshal(w.json(fields, args...), &o.Object))
	words := strings.Fields(w.expand(header))
	o.SetAPIVersion(words[0])
	o.SetKind(words[1])
	namespace, name, elsewhere := strings.Cut(words[2], "/")
	if !elsewhere {
		namespace, name = w.ns, words[2]
	}
	o.SetNamespace(namespace)
	o.SetName(name)
	require.NoError(w, server.Client.Create(w.Context(), o))
	return o
}

func (w *world) json(fields string, args ...any) []byte {
	w.Helper()
	text := strings.NewReplacer("\n", " ", "\t", " ").Replace(w.expand(fmt.Sprintf(fields, args...)))
	data, err := yaml.YAMLToJSON([]byte("{" + text + "}"))
	require.NoError(w, err, text)
	return data
}

func (w *world) patch(o object, fields string, args ...any) {
	w.Helper()
	require.NoError(w, server.Client.Patch(w.Context(), o, client.RawPatch(types.MergePatchType, w.json(fields, args...))))
}

// status plays the object's controller.
func (w *world) status(o object, fields string, args ...any) {
	w.Helper()
	patch := client.RawPatch(types.MergePatchType, w.json("status: {"+fields+"}", args...))
	require.NoError(w, server.Client.Status().Patch(w.Context(), o, patch))
}

// terminate leaves the object held in deletion by a finalizer.
func (w *world) terminate(o object) {
	w.Helper()
	w.patch(o, "metadata: {finalizers: [example.com/hold]}")
	w.remove(o)
}

func (w *world) finalize(o object) {
	w.Helper()
	w.patch(o, "metadata: {finalizers: null}")
}

func (w *world) remove(o object) {
	w.Helper()
	require.NoError(w, server.Client.Delete(context.WithoutCancel(w.Context()), o, client.PropagationPolicy("Background")))
}
