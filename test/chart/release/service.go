package release

import (
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// Service stands in for kube-proxy: a new connection goes to the next ready replica, and stays there.
type Service struct {
	mu       sync.Mutex
	replicas []*Replica
	turn     int
}

// Route puts replicas behind the chart's Service.
func (r *Release) Route(replicas ...*Replica) *Service {
	var object corev1.Service
	r.Get("", &object)
	s := &Service{replicas: replicas}
	r.server.services.Store(net.JoinHostPort(object.Spec.ClusterIP, "443"), s)
	return s
}

// Add puts a replica behind the Service.
func (s *Service) Add(replica *Replica) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replicas = append(s.replicas, replica)
}

func (s *Service) pick() *Replica {
	s.mu.Lock()
	defer s.mu.Unlock()
	ready := slices.DeleteFunc(slices.Clone(s.replicas), func(r *Replica) bool { return !r.Ready() })
	if len(ready) == 0 {
		return nil
	}
	s.turn++
	return ready[s.turn%len(ready)]
}

// KeepAdmitting waits for injection to work, and then fails the test if it ever does not.
// Call it after starting replicas, or call stop before they go.
func (r *Release) KeepAdmitting() (stop func()) {
	r.t.Helper()
	require.EventuallyWithT(r.t, func(c *assert.CollectT) { assert.NoError(c, r.Admit()) }, Patience, Poll)
	var stopped atomic.Bool
	var running sync.WaitGroup
	running.Go(func() {
		pace := time.NewTicker(Poll / 2)
		defer pace.Stop()
		for assert.NoError(r.t, r.Admit()) && !stopped.Load() {
			<-pace.C
		}
	})
	stop = func() {
		stopped.Store(true)
		running.Wait()
	}
	r.t.Cleanup(stop)
	return stop
}
