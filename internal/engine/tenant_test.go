package engine

import (
	"context"
	"fmt"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"
	rbacv1 "k8s.io/api/rbac/v1"

	"ready.io/readygate/pkg/gates"
)

func dials(key, address string) query {
	return query{key, func(ctx context.Context, c gates.Cluster) gates.Result {
		return gates.Result{State: gates.Waiting, Message: c.Handshake(ctx, gates.Endpoint{Address: address}, "name", nil).Error()}
	}}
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
		follow(t, e, "greedy", dials(fmt.Sprint(i), "hangs"))
	}
	for range dialsPerTenant {
		<-hanging
	}
	follow(t, e, "modest", dials("modest", "answers")).until(blocked)
	assert.Empty(t, hanging, "dials beyond the tenant's share")
}

func TestASharedQueryAvoidsATenantWhoseSlotsAreFull(t *testing.T) {
	stuck, large := newTenant("stuck"), newTenant("large")
	stuck.entries, large.entries = 9, 20
	both := map[*tenant]int{stuck: 1, large: 1}
	assert.Same(t, stuck, leastBusy(both))
	for range requestsPerTenant {
		stuck.requests <- struct{}{}
	}
	assert.Same(t, large, leastBusy(both))
}

// With slots, a crowd could share a list only eight at a time.
func TestASharedListTakesNoSlot(t *testing.T) {
	t.Parallel()
	e := newEngine(t, server.Config, nil)
	for range requestsInAll {
		e.requests <- struct{}{}
	}
	bindings := gates.Objects{Resource: rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings")}
	follow(t, e, "crowded", query{"lists", func(ctx context.Context, c gates.Cluster) gates.Result {
		if err := c.List(ctx, bindings, func([]byte) error { return nil }); err != nil {
			return gates.Result{State: gates.Waiting, Message: err.Error()}
		}
		return gates.Result{State: gates.Ready}
	}}).until(holds)
}

func TestACostlyPollIsChargedInFullAndHoldsUpNoOther(t *testing.T) {
	b := newBudget()
	b.limiter = rate.NewLimiter(1e-6, 100)
	costly, cheap := b.ask("greedy", 200), b.ask("modest", 3)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	b.run(ctx) // returns once the next token lies beyond the deadline

	assert.Zero(t, cheap.unpaid)
	assert.Equal(t, 103, costly.unpaid)
}

func TestATenantOutOfWatchesPollsAndOthersStillWatch(t *testing.T) {
	t.Parallel()
	e, ns, other := newEngine(t, server.Config, nil), server.Namespace(t), server.Namespace(t)
	for i := range watchesPerTenant {
		follow(t, e, ns, exists(fmt.Sprint("nowhere-", i), "x")).until(blocked)
	}
	polled := follow(t, e, ns, exists(ns, "late"))
	polled.until(blocked)
	follow(t, e, other, exists(other, "late")).until(blocked)

	e.watches.mu.Lock()
	assert.Equal(t, map[string]int{ns: watchesPerTenant, other: 1}, e.watches.opened)
	e.watches.mu.Unlock()
	server.ConfigMap(t, ns, "late", nil)
	polled.until(holds)
}

func TestATenantWithTooManyQueriesIsToldAndGetsItsTurn(t *testing.T) {
	t.Parallel()
	e := newEngine(t, server.Config, nil)
	ready := func(key any) Query {
		return query{fmt.Sprint(key), func(context.Context, gates.Cluster) gates.Result { return gates.Result{State: gates.Ready} }}
	}
	var queries []Query
	for i := range queriesPerTenant {
		queries = append(queries, ready(i))
	}
	crowd := follow(t, e, "greedy", queries...)

	late := follow(t, e, "greedy", ready("one more"))
	require.Equal(t, "TooManyRequirements", late.until(blocked).Results[requirement].Reason)
	follow(t, e, "greedy", ready(1)).until(holds)
	follow(t, e, "modest", ready("one more")).until(holds)
	crowd.Close()
	late.until(holds)
}
