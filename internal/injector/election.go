package injector

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// Shorter than client-go's usual periods: pods wait while nobody leads, and
// losing the lease costs only a new term, not the process.
const (
	leaseDuration = 8 * time.Second
	renewDeadline = 5 * time.Second
	retryPeriod   = time.Second
	// headStart covers two of a standby's looks at the Lease, which client-go spreads over 2.2 periods each.
	headStart = 5 * retryPeriod
)

type election struct {
	leases          coordination.LeasesGetter
	namespace, name string
	identity        string
	log             logr.Logger
	leading         prometheus.Gauge
}

func newElection(cfg *rest.Config, namespace, name string, log logr.Logger, metrics prometheus.Registerer) (*election, error) {
	cfg = rest.CopyConfig(cfg)
	// One hung request must not use up the whole deadline.
	cfg.Timeout = renewDeadline / 2
	// A dialer of its own gets it a connection of its own, where no renewal waits behind a large list.
	cfg.Dial = new(net.Dialer).DialContext
	leases, err := coordination.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	// On the host's network the host name is the node's.
	pod := os.Getenv("POD_NAME")
	if pod == "" {
		if pod, err = os.Hostname(); err != nil {
			return nil, err
		}
	}
	e := &election{leases: leases, namespace: namespace, name: name, identity: pod + "_" + rand.Text()[:8], log: log}
	e.leading = prometheus.NewGauge(prometheus.GaugeOpts{Name: "readygate_leader", Help: "1 while this replica runs the controller."})
	return e, metrics.Register(e.leading)
}

// run calls lead once for each term that this replica wins, until ctx ends.
func (e *election) run(ctx context.Context, lead func(context.Context) error) error {
	// A replica that has been running has seen Jobs come and go that this one has not, so it should be the next leader.
	if _, err := e.leases.Leases(e.namespace).Get(ctx, e.name, metav1.GetOptions{}); err == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(headStart):
		}
	}
	for {
		if err := e.term(ctx, lead); err != nil {
			return err
		}
		// Long enough for another replica to take over from one whose controller keeps failing.
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(2 * retryPeriod):
		}
	}
}

func (e *election) term(ctx context.Context, lead func(context.Context) error) error {
	elected := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: e.namespace, Name: e.name},
			Labels:     map[string]string{"app.kubernetes.io/name": "readygate"},
			Client:     e.leases,
			LockConfig: resourcelock.ResourceLockConfig{Identity: e.identity},
		},
		LeaseDuration:   leaseDuration,
		RenewDeadline:   renewDeadline,
		RetryPeriod:     retryPeriod,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(held context.Context) { elected <- held },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}

	// The lease is released after the controller has stopped, never before.
	standing, resign := context.WithCancel(logr.NewContext(context.WithoutCancel(ctx), e.log))
	resigned := make(chan struct{})
	go func() {
		defer close(resigned)
		elector.Run(standing)
	}()
	defer func() {
		resign()
		<-resigned
	}()

	select {
	case <-ctx.Done():
	case held := <-elected:
		term, end := context.WithCancel(ctx)
		defer end()
		defer context.AfterFunc(held, end)() //nolint:contextcheck // The elector derives held from ours.
		e.leading.Set(1)
		defer e.leading.Set(0)
		e.log.Info("Leading", "identity", e.identity)
		if err := lead(term); err != nil && term.Err() == nil {
			e.log.Error(err, "The controller failed")
		}
		e.log.Info("No longer leading")
	}
	return nil
}
