package injector

import (
	"context"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// firstLook is how long a read of the Lease may take before its API server is suspected of being lost.
const firstLook = time.Second

// redialling is a lock that soon leaves a silent API server, which may have been lost together with the leader.
// A standby counts the Lease's duration from when it has seen the last renewal, so each second spent on a dead
// connection is one more without a leader.
type redialling struct {
	resourcelock.Interface
	hangUp func()
}

func (l redialling) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	quick, cancel := context.WithTimeout(ctx, firstLook)
	defer cancel()
	record, raw, err := l.Interface.Get(quick)
	if err == nil || quick.Err() == nil {
		return record, raw, err
	}
	l.hangUp()
	return l.Interface.Get(ctx)
}
