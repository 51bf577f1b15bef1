package engine

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/internal/engine/watch"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/pkg/requires"
	"ready.io/readygate/test/apiserver"
	"ready.io/readygate/test/fixture"
)

func ofPod(t *testing.T, namespace, text string, owners ...metav1.OwnerReference) query.Query {
	parsed, err := requires.Parse(text)
	require.NoError(t, err)
	return query.Bind(parsed[0], query.Waiter{Namespace: namespace, Pod: "waiter", Owners: owners}, query.Policy{})
}

func because(reason string) func(Status) bool {
	return func(s Status) bool { return s.Results[requirement].Reason == reason }
}

func TestManyNamespacesShareOneWatch(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	watches := map[*http.Request]string{}
	e := newEngine(t, through(func(request *http.Request, _ *http.Response) {
		mu.Lock()
		defer mu.Unlock()
		if request.URL.Query().Has("watch") {
			watches[request] = request.URL.Path
		}
	}), nil)
	waiters := map[string]follower{}
	for range 3 * watch.MaxNamespaced {
		ns := server.Namespace(t)
		waiters[ns] = follow(t, e, ns, exists(ns, "late"))
		waiters[ns].until(blocked)
	}
	for ns, f := range waiters {
		server.ConfigMap(t, ns, "late", nil)
		f.until(holds)
	}
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		mu.Lock()
		defer mu.Unlock()
		maps.DeleteFunc(watches, func(request *http.Request, _ string) bool { return request.Context().Err() != nil })
		assert.Equal(c, []string{"/api/v1/configmaps"}, slices.Collect(maps.Values(watches)))
	}, patience, time.Millisecond)
}

func TestACallerWhoMayNotWatchTheClusterKeepsToItsNamespaces(t *testing.T) {
	t.Parallel()
	e := newEngine(t, server.As("watcher", "watchers"), nil)
	var scopes []watch.Scope
	for range watch.MaxNamespaced + 2 {
		ns := server.Namespace(t)
		server.Grant(t, "watchers", ns, apiserver.Rule("get,list,watch", "configmaps"))
		follow(t, e, ns, exists(ns, "late")).until(blocked)
		scopes = append(scopes, watch.Scope{Resource: configMaps, Namespace: ns})
	}
	assert.Eventually(t, func() bool { return e.watches.Covers(scopes) }, patience, time.Millisecond)
}

// indexed returns an engine, and a function that counts the queries that changes have woken since it was last called.
func indexed(t *testing.T) (*Engine, func() int) {
	e := newEngineWith(t, server.Config, nil, Options{Index: true})
	var mu sync.Mutex
	woken := map[any]bool{}
	e.interests.Wake = func(affected []*watch.Interest) {
		mu.Lock()
		for _, in := range affected {
			woken[in.Query] = true
		}
		mu.Unlock()
		e.wake(affected)
	}
	return e, func() int {
		mu.Lock()
		defer mu.Unlock()
		defer clear(woken)
		return len(woken)
	}
}

func clusterBinding(name, role, subject string) string {
	return fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %s},
  roleRef: {kind: ClusterRole, name: %s}, subjects: [%s]}`, name, role, subject)
}

func clusterRole(name, resource string) string {
	return fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %s},
  rules: [{apiGroups: [""], resources: [%s], verbs: [create]}]}`, name, resource)
}

const ownAccount = "{kind: ServiceAccount, name: default, namespace: $NS}"

// Not parallel: the count is of every change in the cluster.
func TestABindingWakesOnlyThoseItCanAffect(t *testing.T) {
	e, woken := indexed(t)
	var namespaces []string
	var waiters []follower
	for i := range watch.ManyQueries + 4 {
		namespaces = append(namespaces, server.Namespace(t))
		waiters = append(waiters, follow(t, e, namespaces[i], ofPod(t, namespaces[i], "rbac:default can=create:podtemplates")))
		waiters[i].until(because("PermissionDenied"))
	}
	// Changes come in order, so once a waiter has seen its own, the earlier ones have been dealt with.
	grant := func(i int) {
		server.Create(t, namespaces[i], clusterBinding("$NS", "templates", ownAccount))
		waiters[i].until(holds)
		waiters[i].Close()
	}
	server.Create(t, "", clusterRole("templates", "podtemplates")+"\n---\n"+clusterRole("limits", "limitranges"))
	grant(0)
	woken()

	server.Create(t, "elsewhere", clusterBinding("namesake", "templates", ownAccount))
	everyone := "{kind: Group, name: 'system:serviceaccounts'}"
	server.Create(t, "", clusterBinding("limits-for-all", "limits", everyone))
	grant(1)
	assert.Equal(t, 1, woken())

	server.Create(t, "", clusterBinding("role-comes-later", "later", everyone))
	grant(2)
	assert.Equal(t, 1, woken())
	server.Create(t, "", clusterRole("later", "podtemplates"))
	assert.Eventually(t, func() bool { return woken() == len(waiters)-3 }, patience, time.Millisecond)
	for _, f := range waiters[3:] {
		f.until(holds)
	}
}

func TestACRDWakesOnlyThoseWhoUseOneOfItsNames(t *testing.T) {
	e, woken := indexed(t)
	follow(t, e, "a", ofPod(t, "a", "crd:neverthere")).until(because("NotFound"))
	byKind := follow(t, e, "a", ofPod(t, "a", "crd:Sprocket"))
	byKind.until(because("NotFound"))
	require.NoError(t, server.Client.Create(t.Context(), fixture.CRD("Cog", "cogs", "example.com", "v1")))
	require.NoError(t, server.Client.Create(t.Context(), fixture.CRD("Sprocket", "sprockets", "example.com", "v1")))
	byKind.until(holds)
	assert.Equal(t, 1, woken())
}

// through returns a configuration whose responses pass a function.
func through(see func(*http.Request, *http.Response)) *rest.Config {
	cfg := rest.CopyConfig(server.Config)
	cfg.WrapTransport = transport.WrapperFunc(func(next http.RoundTripper) http.RoundTripper { return observed{next, see} })
	return cfg
}

type observed struct {
	http.RoundTripper
	see func(*http.Request, *http.Response)
}

func (o observed) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := o.RoundTripper.RoundTrip(request)
	if err == nil {
		o.see(request, response)
	}
	return response, err
}

// lagging is the body of a watch that delivers nothing while its lock is held.
type lagging struct {
	io.ReadCloser
	lag *sync.RWMutex
}

func (l lagging) Read(p []byte) (int, error) {
	n, err := l.ReadCloser.Read(p)
	l.lag.RLock()
	defer l.lag.RUnlock()
	return n, err
}

func TestAnIndexThatLagsPassesNothing(t *testing.T) {
	var lag sync.RWMutex
	var wholeLists atomic.Int32
	e := newEngineWith(t, through(func(request *http.Request, response *http.Response) {
		if query := request.URL.Query(); query.Has("watch") {
			response.Body = lagging{response.Body, &lag}
		} else if strings.HasSuffix(request.URL.Path, "/clusterrolebindings") && query.Get("limit") != "1" {
			wholeLists.Add(1)
		}
	}), nil, Options{Index: true})
	for i := range watch.FewBindings {
		server.Create(t, fmt.Sprint("tenant-", i), clusterBinding("$NS", "cluster-admin", ownAccount))
	}
	ns := server.Namespace(t)
	good := server.Create(t, ns, clusterBinding("$NS", "cluster-admin", ownAccount))
	check := func(reached func(Status) bool) {
		f := follow(t, e, ns, ofPod(t, ns, "rbac:default"))
		defer f.Close()
		f.until(reached)
	}
	check(holds)
	wholeLists.Store(0)
	check(holds)
	assert.Zero(t, wholeLists.Load())

	lag.Lock()
	defer lag.Unlock()
	never := func(reason string) func(Status) bool {
		return func(s Status) bool {
			require.False(t, s.Holds)
			return because(reason)(s)
		}
	}
	broken := server.Create(t, ns, clusterBinding("$NS-broken", "missing", ownAccount))
	check(never("RoleNotFound"))
	require.NoError(t, server.Client.Delete(t.Context(), broken))
	require.NoError(t, server.Client.Delete(t.Context(), good))
	server.Create(t, "another", clusterBinding("keeps-the-count", "cluster-admin", ownAccount))
	check(never("NoBinding"))
}

// counting returns an engine, and the number of its reads of paths that end so.
func counting(t *testing.T, suffix string) (*Engine, *atomic.Int32) {
	var reads atomic.Int32
	return newEngine(t, through(func(request *http.Request, _ *http.Response) {
		if strings.HasSuffix(request.URL.Path, suffix) && !request.URL.Query().Has("watch") {
			reads.Add(1)
		}
	}), nil), &reads
}

func job(name, stage string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s, labels: {stage: %q}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}}`, name, stage)
}

func TestThePodsOfManyJobsShareAListAndOneThatWaitsForItselfFails(t *testing.T) {
	t.Parallel()
	e, lists := counting(t, "/jobs")
	ns := server.Namespace(t)
	var waiters []follower
	for i := range 50 {
		owner := metav1.OwnerReference{APIVersion: "batch/v1", Kind: "Job", Name: fmt.Sprint("own-", i), Controller: new(true)}
		waiters = append(waiters, follow(t, e, ns, ofPod(t, ns, "job:stage=1", owner)))
		waiters[i].until(because("NoMatch"))
	}
	server.Create(t, ns, job("own-0", "1"))
	waiters[0].until(because("SelfDependency"))
	for _, f := range waiters[1:] {
		f.until(because("JobNotStarted"))
	}
	assert.Less(t, lists.Load(), int32(10))
}

func TestNamespacesShareTheReadsOfATargetThatEachHadToBeAllowed(t *testing.T) {
	t.Parallel()
	e, reads := counting(t, "/configmaps/shared")
	target := server.Namespace(t)
	var waiters []follower
	for i := range 20 {
		ns := server.Namespace(t)
		server.Grant(t, "system:serviceaccounts:"+ns, target, apiserver.Rule("get", "configmaps"))
		waiters = append(waiters, follow(t, e, ns, ofPod(t, ns, "configmap:"+target+"/shared")))
		waiters[i].until(because("NotFound"))
	}
	stranger := follow(t, e, "stranger", ofPod(t, "stranger", "configmap:"+target+"/shared"))
	server.ConfigMap(t, target, "shared", nil)
	for _, f := range waiters {
		f.until(holds)
	}
	assert.False(t, stranger.until(because("CrossNamespaceNotAllowed")).Holds)
	assert.Less(t, reads.Load(), int32(10))
}

func TestASetThatLosesItsBlockerHasOnlyThenTurnedReady(t *testing.T) {
	t.Parallel()
	ns := server.Namespace(t)
	deployment := server.Create(t, ns, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {selector: {matchLabels: {app: a}},
		template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}}}`)
	require.NoError(t, server.Client.Status().Patch(t.Context(), deployment, client.RawPatch(types.MergePatchType,
		[]byte(`{"status": {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1}}`))))
	hook := server.Create(t, ns, `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: $NS}, webhooks: [
		{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: $NS, name: a}}}]}`)
	f := follow(t, newEngine(t, server.Config, nil), ns, ofPod(t, ns, "namespace:"+ns))
	f.until(because("NoRules"))
	deleted := time.Now()
	require.NoError(t, server.Client.Delete(t.Context(), hook))
	assert.True(t, f.until(holds).ReadySince[requirement].After(deleted))
}
