package engine

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/test/apiserver"
)

// patience is well short of the resync, so a lost wake-up fails a test.
const patience = time.Minute

var (
	server     *apiserver.Server
	configMaps = corev1.SchemeGroupVersion.WithResource("configmaps")
)

func TestMain(m *testing.M) {
	apiserver.Main(&server, m.Run)
}

func exists(namespace, name string) query.Query {
	return query.Plain(namespace+"/"+name, func(ctx context.Context, c gates.Reader) gates.Result {
		var found corev1.ConfigMap
		if err := c.Get(ctx, gates.Objects{Resource: configMaps, Namespace: namespace, Name: name}, &found); err != nil {
			return gates.Waits("NotFound", "%s", err)
		}
		return gates.Result{State: gates.Ready, Evidence: string(found.UID)}
	})
}

func newEngine(t *testing.T, cfg *rest.Config, dial cluster.Dialer) *Engine {
	return newEngineWith(t, cfg, dial, Options{})
}

func newEngineWith(t *testing.T, cfg *rest.Config, dial cluster.Dialer, o Options) *Engine {
	cfg = rest.CopyConfig(cfg)
	cfg.QPS = -1
	cluster, err := cluster.New(cfg, dial)
	require.NoError(t, err)
	e, err := New(t.Context(), cfg, cluster, o)
	require.NoError(t, err)
	return e
}

// follower looks at its status only when notified, as real subscribers do.
type follower struct {
	*Subscription
	t        *testing.T
	notified chan struct{}
}

// requirement is the name of a follower's query.
const requirement = "only"

func follow(t *testing.T, e *Engine, tenant string, q query.Query) follower {
	f := follower{t: t, notified: make(chan struct{}, 1)}
	f.Subscription = e.Subscribe(Demand{Tenant: tenant, Queries: Queries{requirement: q}, Notify: func() {
		select {
		case f.notified <- struct{}{}:
		default:
		}
	}})
	t.Cleanup(f.Close)
	return f
}

func (f follower) until(reached func(Status) bool) Status {
	f.t.Helper()
	timeout := time.After(patience)
	for {
		select {
		case <-f.notified:
			if s := f.Sync(); reached(s) {
				return s
			}
		case <-timeout:
			require.FailNow(f.t, "not reached", "%+v", f.Sync())
		}
	}
}

func holds(s Status) bool   { return s.Holds }
func blocked(s Status) bool { return s.Complete && s.Results[requirement].State == gates.Waiting }

func TestAWaitSurvivesAnAPIServerRestart(t *testing.T) {
	ns := server.Namespace(t)
	f := follow(t, newEngine(t, server.Config, nil), ns, exists(ns, "late"))
	f.until(blocked)
	require.NoError(t, server.Restart())
	server.ConfigMap(t, ns, "late", nil)
	f.until(holds)
}

func TestNoChangeFallsBetweenAReadAndItsWatch(t *testing.T) {
	t.Parallel()
	e := newEngine(t, server.Config, nil)
	ns := server.Namespace(t)
	for i := range 20 {
		name := fmt.Sprint("map-", i)
		var first sync.Once
		racing := query.Plain(name, func(ctx context.Context, c gates.Reader) gates.Result {
			result := exists(ns, name).Check(ctx, c)
			// Only the first: a later check may be cut short by the end of the test.
			first.Do(func() {
				assert.NoError(t, server.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: name}}))
			})
			return result
		})
		follow(t, e, ns, racing).until(holds)
	}
}

func TestAThousandSubscribersShareTheEvaluations(t *testing.T) {
	t.Parallel()
	e, ns := newEngine(t, server.Config, nil), server.Namespace(t)
	var evaluations atomic.Int32
	counted := query.Plain("counted", func(ctx context.Context, c gates.Reader) gates.Result {
		evaluations.Add(1)
		return exists(ns, "shared").Check(ctx, c)
	})
	var all []follower
	for range 1000 {
		all = append(all, follow(t, e, ns, counted))
	}
	all[0].until(blocked)
	server.ConfigMap(t, ns, "shared", nil)
	for _, f := range all {
		f.until(holds)
		f.Close()
	}
	assert.LessOrEqual(t, evaluations.Load(), int32(3), "the first, one when the watch begins, one for the change")
	assert.Empty(t, e.entries)
	assert.Empty(t, e.load)
}

func TestALateSubscriberIsNotReleasedByAnOldAnswer(t *testing.T) {
	t.Parallel()
	e := newEngine(t, server.Config, nil)
	var broken atomic.Bool
	unwatched := query.Plain("unwatched", func(context.Context, gates.Reader) gates.Result {
		if broken.Load() {
			return gates.Result{State: gates.Waiting}
		}
		return gates.Result{State: gates.Ready}
	})
	follow(t, e, "a", unwatched).until(holds)
	broken.Store(true)
	follow(t, e, "a", unwatched).until(func(s Status) bool {
		require.False(t, s.Holds)
		return blocked(s)
	})
}

func TestASubscriberThatCouldNotActAtOnceGetsAFreshAnswer(t *testing.T) {
	t.Parallel()
	var broken atomic.Bool // nothing tells the engine
	f := follow(t, newEngine(t, server.Config, nil), "", query.Plain("unwatched", func(context.Context, gates.Reader) gates.Result {
		if broken.Load() {
			return gates.Result{State: gates.Waiting}
		}
		return gates.Result{State: gates.Ready}
	}))
	f.until(holds)
	broken.Store(true)
	f.RenewAt(time.Now().Add(time.Hour))
	assert.True(t, f.Sync().Holds)
	f.RenewAt(time.Now())
	assert.False(t, f.Sync().Holds)
	f.until(blocked)
}

func TestAnObjectThatLosesItsLabelWakesASelector(t *testing.T) {
	t.Parallel()
	e, ns := newEngine(t, server.Config, nil), server.Namespace(t)
	marker := follow(t, e, ns, exists(ns, "marker"))
	cm := server.ConfigMap(t, ns, "one", map[string]string{"busy": "yes"})
	server.ConfigMap(t, ns, "marker", nil)
	marker.until(holds)

	f := follow(t, e, ns, query.Plain("none busy", func(ctx context.Context, c gates.Reader) gates.Result {
		result := gates.Result{State: gates.Ready}
		if c.List(ctx, gates.Objects{Resource: configMaps, Namespace: ns, Selector: "busy=yes"}, func([]byte) error {
			result.State = gates.Waiting
			return nil
		}) != nil {
			result.State = gates.Waiting
		}
		return result
	}))
	f.until(blocked)
	cm.Labels = nil
	require.NoError(t, server.Client.Update(t.Context(), cm))
	f.until(holds)
}

func TestWhatMayNotBeWatchedIsPolled(t *testing.T) {
	t.Parallel()
	ns := server.Namespace(t)
	server.Grant(t, "getters", ns, apiserver.Rule("get", "configmaps"))
	f := follow(t, newEngine(t, server.As("getter", "getters"), nil), ns, exists(ns, "late"))
	f.until(func(s Status) bool { return s.Results[requirement].Message == `configmaps "late" not found` })
	server.ConfigMap(t, ns, "late", nil)
	f.until(holds)
}

func TestAWatchThatKeepsFailingIsReplacedByPolls(t *testing.T) {
	t.Parallel()
	const status = `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 500}`
	for name, c := range map[string]struct {
		code int
		body string
	}{
		"refused":      {http.StatusInternalServerError, status},
		"error event":  {http.StatusOK, `{"type": "ERROR", "object": ` + status + "}"},
		"ends at once": {http.StatusOK, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// Every start of a watch has the query evaluated, so all but the first two attempts hang.
			failures := make(chan struct{})
			e := newEngine(t, through(func(request *http.Request, response *http.Response) {
				if request.URL.Query().Has("watch") {
					_ = response.Body.Close()
					response.StatusCode, response.Body = c.code, io.NopCloser(strings.NewReader(c.body))
					response.Header.Set("Content-Type", "application/json")
					select {
					case failures <- struct{}{}:
					case <-request.Context().Done():
					}
				}
			}), nil)
			ns := server.Namespace(t)
			f := follow(t, e, ns, exists(ns, "late"))
			<-failures
			<-failures
			f.until(blocked)
			server.ConfigMap(t, ns, "late", nil)
			f.until(holds)
		})
	}
}

func TestAPanicBlocksOnlyItsOwnQuery(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	f := follow(t, newEngine(t, server.Config, nil), "a", query.Plain("panics", func(context.Context, gates.Reader) gates.Result {
		if !mended.Load() {
			panic("odd object")
		}
		return gates.Result{State: gates.Ready}
	}))
	assert.Equal(t, "InternalError", f.until(blocked).Results[requirement].Reason)
	mended.Store(true)
	f.until(holds)
}

func TestALateSubscriberIsNotFailedByAnOldAnswer(t *testing.T) {
	t.Parallel()
	e := newEngine(t, server.Config, nil)
	var mended atomic.Bool
	unwatched := query.Plain("unwatched", func(context.Context, gates.Reader) gates.Result {
		if mended.Load() {
			return gates.Result{State: gates.Ready}
		}
		return gates.Result{State: gates.Failed}
	})
	follow(t, e, "a", unwatched).until(func(s Status) bool { return s.Results[requirement].State == gates.Failed })
	mended.Store(true)
	follow(t, e, "a", unwatched).until(func(s Status) bool {
		require.NotEqual(t, gates.Failed, s.Results[requirement].State)
		return s.Holds
	})
}

func TestASubscriptionThatContinuesAnotherKeepsItsStableFor(t *testing.T) {
	t.Parallel()
	e, ns := newEngine(t, server.Config, nil), server.Namespace(t)
	first := follow(t, e, ns, exists(ns, "a"))
	for continues, same := range map[*Subscription]bool{first.Subscription: true, nil: false} {
		next := e.Subscribe(Demand{Queries: Queries{requirement: exists(ns, "a")}, Continues: continues, Notify: func() {}})
		assert.Equal(t, same, next.arrived.Equal(first.arrived))
		next.Close()
	}
}
