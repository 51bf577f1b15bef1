package engine

import (
	"context"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"ready.io/readygate/internal/query"
	"ready.io/readygate/pkg/gates"
)

func handshakeWith(key, address string) query.Query {
	return query.Plain(key, func(ctx context.Context, c gates.Reader) gates.Result {
		return gates.Waits("HandshakeFailed", "%s", c.Handshake(ctx, gates.Endpoint{Address: address}, "name", nil))
	})
}

func TestOneTenantsHangingHandshakesDelayNoOther(t *testing.T) {
	t.Parallel()
	hanging := make(chan struct{}, 500)
	e := newEngine(t, server.Config, func(_ context.Context, to gates.Endpoint) (net.Conn, error) {
		if to.Address == "hangs" {
			hanging <- struct{}{}
			<-t.Context().Done()
		}
		return nil, net.ErrClosed
	})
	for i := range cap(hanging) {
		follow(t, e, "busy", handshakeWith(fmt.Sprint(i), "hangs"))
	}
	for range newLanes()[immediate].Workers / 2 {
		<-hanging
	}
	shared := handshakeWith("shared", "answers")
	follow(t, e, "busy", shared)
	follow(t, e, "small", shared).until(blocked)
	follow(t, e, "small", handshakeWith("small", "answers")).until(blocked)
	assert.Empty(t, hanging, "dials beyond the tenant's share")
}

func TestASharedQueryTakesTheTurnOfItsLeastBusyTenant(t *testing.T) {
	assert.Equal(t, "small", leastBusy(map[string]int{"busy": 1, "small": 30}, map[string]int{"busy": 5000, "small": 2, "idle": 1}))
}

func TestAPollFallsBackToSlowerLanes(t *testing.T) {
	const long = time.Hour
	for lane, p := range map[int]pace{
		dials:        {sinceChange: long, sinceActivity: long},
		immediate:    {requests: 1, polls: freePolls - 1},
		followUps:    {requests: 1, polls: freePolls, sinceActivity: long},
		recentPolls:  {requests: 1, sinceChange: long},
		routinePolls: {requests: 1, ready: true},
	} {
		assert.Equal(t, lane, p.lane(), "%+v", p)
	}
}
