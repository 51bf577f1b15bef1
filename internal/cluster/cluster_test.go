package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/test/apiserver"
	"ready.io/readygate/test/fixture"
	"ready.io/readygate/test/pki"
)

var server *apiserver.Server

func TestMain(m *testing.M) {
	apiserver.Main(&server, m.Run)
}

// meter counts requests, and those among them that ask for whole objects.
type meter struct {
	http.RoundTripper
	all, whole atomic.Int32
}

func (m *meter) RoundTrip(r *http.Request) (*http.Response, error) {
	m.all.Add(1)
	if !strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadata") {
		m.whole.Add(1)
	}
	return m.RoundTripper.RoundTrip(r)
}

func connect(t *testing.T) (*Cluster, *meter) {
	m := &meter{}
	cfg := rest.CopyConfig(server.Config)
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper {
		m.RoundTripper = next
		return m
	})
	cluster, err := New(cfg, nil)
	require.NoError(t, err)
	require.Zero(t, m.all.Load())
	return cluster, m
}

func TestReadsAreNarrowAndPaged(t *testing.T) {
	cluster, requests := connect(t)
	ns := server.Namespace(t)
	for i := range 6 {
		server.ConfigMap(t, ns, fmt.Sprint("c", i), map[string]string{"first": fmt.Sprint(i == 0)})
	}
	o := gates.Objects{Resource: corev1.SchemeGroupVersion.WithResource("configmaps"), Namespace: ns, Selector: "first=false"}
	var names []string
	collect := func(item []byte) error {
		var object metav1.PartialObjectMetadata
		err := json.Unmarshal(item, &object)
		names = append(names, object.Name)
		return err
	}
	require.NoError(t, cluster.list(t.Context(), o, "", "2", collect))
	assert.Equal(t, []string{"c1", "c2", "c3", "c4", "c5"}, names)
	assert.EqualValues(t, 3, requests.whole.Swap(0))

	var metadata metav1.PartialObjectMetadata
	o.Name, o.Selector, names = "c3", "", nil
	require.NoError(t, cluster.Get(t.Context(), o, &metadata))
	assert.Equal(t, "PartialObjectMetadata", metadata.Kind)
	require.NoError(t, cluster.List(t.Context(), o, collect))
	assert.Equal(t, []string{"c3"}, names)
}

func TestACrowdListsTheWholeClusterOnce(t *testing.T) {
	cluster, requests := connect(t)
	o := gates.Objects{Resource: rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings")}
	// A read under way keeps the crowd's from starting until all have asked.
	begun, finish := make(chan struct{}), make(chan struct{})
	var callers sync.WaitGroup
	callers.Go(func() {
		_, _ = cluster.lists.do(t.Context(), o.Resource, func(context.Context) ([][]byte, error) {
			close(begun)
			<-finish
			return nil, nil
		})
	})
	<-begun

	const crowd = 100
	for range crowd {
		callers.Go(func() {
			var all []byte
			assert.NoError(t, cluster.List(t.Context(), o, func(item []byte) error {
				all = append(all, item...)
				return nil
			}))
			assert.Contains(t, string(all), `"cluster-admin"`)
		})
	}
	assert.Eventually(t, func() bool {
		cluster.lists.mu.Lock()
		defer cluster.lists.mu.Unlock()
		next := cluster.lists.next[o.Resource]
		return next != nil && next.callers == crowd
	}, time.Minute, time.Millisecond)
	close(finish)
	callers.Wait()
	assert.EqualValues(t, 1, requests.all.Load())
}

func TestAListThatIsCutShortIsAnError(t *testing.T) {
	const page = `{"apiVersion":"v1","items":[{"a":1},{"b":[2]}],"metadata":{"continue":"next"}}`
	items := 0
	count := func([]byte) error { items++; return nil }
	next, err := readPage(strings.NewReader(page), count)
	require.NoError(t, err)
	assert.Equal(t, "next", next)
	assert.Equal(t, 2, items)
	for length := range len(page) {
		_, err := readPage(strings.NewReader(page[:length]), count)
		assert.Error(t, err, page[:length])
	}
	_, err = readPage(strings.NewReader(`{"items":null}`), count)
	assert.NoError(t, err)
}

func TestCRDsAreLiveButReadWholeOnlyWhenChanged(t *testing.T) {
	cluster, requests := connect(t)
	var crd *apiextensionsv1.CustomResourceDefinition
	const count = maxSingleReads + 1
	for i := range count {
		group := fmt.Sprintf("g%02d.example.com", i)
		crd = fixture.CRD("Widget", "widgets", group, "v1")
		require.NoError(t, server.Client.Create(t.Context(), crd))
	}
	read := func(wholeReads int) []gates.CRDName {
		t.Helper()
		names, err := cluster.CRDs(t.Context(), "")
		require.NoError(t, err)
		assert.EqualValues(t, wholeReads, requests.whole.Swap(0))
		return names
	}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := cluster.Resolve(t.Context(), crd.Name)
		assert.NoError(c, err)
	}, time.Minute, 10*time.Millisecond)
	requests.whole.Store(0)
	cold := read(2) // discovery
	require.Len(t, cold, count)
	assert.Equal(t, gates.CRDName{Name: "widgets.g00.example.com", Group: "g00.example.com", Plural: "widgets", Singular: "widget", Kind: "Widget"}, cold[0])
	assert.Equal(t, cold, read(0))

	require.NoError(t, server.Client.Patch(t.Context(), crd, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"names":{"shortNames":["wd"]}}}`))))
	changed := read(1)
	require.Len(t, changed, count)
	assert.Equal(t, []string{"wd"}, changed[count-1].ShortNames)
	assert.Len(t, cluster.crdNames.byName, count)
}

func TestHandshakeOverPlainTCP(t *testing.T) {
	cluster, _ := connect(t)
	webhook := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the webhook got a request") }))
	to := gates.Endpoint{Address: webhook.Listener.Addr().String()}
	ca := pki.PEM(webhook.Certificate())

	assert.NoError(t, cluster.Handshake(t.Context(), to, "example.com", ca))
	assert.ErrorContains(t, cluster.Handshake(t.Context(), to, "example.com", nil), "x509")
	assert.ErrorContains(t, cluster.Handshake(t.Context(), to, "example.com", []byte("junk")), "no PEM")
	webhook.Close()
	assert.ErrorIs(t, cluster.Handshake(t.Context(), to, "example.com", ca), syscall.ECONNREFUSED)
}
