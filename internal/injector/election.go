package injector

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/connrotation"

	"ready.io/readygate/internal/cluster"
)

// Shorter than client-go's usual periods: pods wait while nobody leads, and
// losing the lease costs only a new term, not the process.
const (
	leaseDuration = 8 * time.Second
	renewDeadline = 5 * time.Second
	retryPeriod   = time.Second
	// headStart lets a standby try for the Lease twice. With client-go's jitter, each try can take 2.2 periods.
	headStart = 5 * retryPeriod
)

type election struct {
	lock    resourcelock.Interface
	log     logr.Logger
	leading prometheus.Gauge
}

func newElection(cfg *rest.Config, namespace, name string, log logr.Logger, metrics prometheus.Registerer) (*election, error) {
	cfg = rest.CopyConfig(cfg)
	// One hung request must not use up the whole deadline.
	cfg.Timeout = renewDeadline / 2
	// A client with a dialer has a connection of its own, where no renewal waits behind a large list.
	connections := connrotation.NewDialer(cluster.DialAPIServer)
	cfg.Dial = connections.DialContext
	leases, err := coordination.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	// On the host's network the host name is the node's, so the pod's name comes first. The suffix alone makes the identity unique.
	host, _ := os.Hostname()
	lock := &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: namespace, Name: name},
		Labels:     map[string]string{"app.kubernetes.io/name": "readygate"},
		Client:     leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: cmp.Or(os.Getenv("POD_NAME"), host) + "_" + rand.Text()[:8]},
	}
	leading := promauto.With(metrics).NewGauge(prometheus.GaugeOpts{Name: "readygate_leader", Help: "1 while this replica runs the controller."})
	return &election{redialling{lock, connections.CloseAll}, log, leading}, nil
}

// run calls lead once for each term that this replica wins, until ctx ends.
func (e *election) run(ctx context.Context, lead func(context.Context) error) {
	// A replica that has run for longer has seen more deleted Jobs than this one, so it should be the next leader.
	if _, _, err := e.lock.Get(ctx); err == nil {
		select {
		case <-ctx.Done():
		case <-time.After(headStart):
		}
	}
	// The gap between terms lets another replica take over from one whose controller keeps failing.
	wait.UntilWithContext(ctx, func(ctx context.Context) { e.term(ctx, lead) }, 2*retryPeriod)
}

func (e *election) term(ctx context.Context, lead func(context.Context) error) {
	elected := make(chan context.Context, 1)
	// The elector outlives ctx, so that the Lease is released after the controller has stopped, never before.
	campaign, resign := context.WithCancel(logr.NewContext(context.WithoutCancel(ctx), e.log))
	var elector sync.WaitGroup
	defer elector.Wait()
	defer resign()
	elector.Go(func() {
		leaderelection.RunOrDie(campaign, leaderelection.LeaderElectionConfig{
			Lock:            e.lock,
			LeaseDuration:   leaseDuration,
			RenewDeadline:   renewDeadline,
			RetryPeriod:     retryPeriod,
			ReleaseOnCancel: true,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(held context.Context) { elected <- held },
				OnStoppedLeading: func() {},
			},
		})
	})

	select {
	case <-ctx.Done():
	case held := <-elected:
		term, end := context.WithCancel(ctx)
		defer end()
		defer context.AfterFunc(held, end)() //nolint:contextcheck // The elector derives held from ours.
		e.leading.Set(1)
		defer e.leading.Set(0)
		e.log.Info("Leading", "identity", e.lock.Identity())
		if err := lead(term); err != nil && term.Err() == nil {
			e.log.Error(err, "The controller failed")
		}
		e.log.Info("No longer leading")
	}
}
