package fairqueue

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"golang.org/x/time/rate"
)

// trial is a queue whose items belong to the tenant of their first letter, and hang until proceed is closed.
type trial struct {
	*Queue[string]
	proceed chan struct{}
	mu      sync.Mutex
	begun   []string
}

func newTrial(t *testing.T, lanes ...Lane) *trial {
	q := &trial{proceed: make(chan struct{})}
	q.Queue = New(t.Context(), lanes, func(item string, _ int) {
		q.mu.Lock()
		q.begun = append(q.begun, item)
		q.mu.Unlock()
		<-q.proceed
	})
	return q
}

func (q *trial) add(lane int, items ...string) {
	for _, item := range items {
		q.Add(item[:1], lane, item)
	}
}

func (q *trial) started() []string {
	synctest.Wait()
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.begun)
}

func TestTenantsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newTrial(t, Lane{Workers: 1})
		q.add(0, "x", "a1", "a2", "a3", "b1", "c1", "withdrawn", "b2", "a1")
		q.Remove("withdrawn")
		close(q.proceed)
		assert.Equal(t, []string{"x", "a1", "b1", "c1", "a2", "b2", "a3"}, q.started())
	})
}

func TestTenantsWhoseWorkHangsLeaveWorkersForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newTrial(t, Lane{Workers: 32})
		for _, tenant := range []string{"a", "b", "c"} {
			for i := range 60 {
				q.add(0, fmt.Sprint(tenant, i))
			}
		}
		assert.Len(t, q.started(), 16+8+4)
		q.add(0, "small")
		assert.Contains(t, q.started(), "small")
		close(q.proceed)
		assert.Len(t, q.started(), 181)
	})
}

func TestAnItemIsNeverWithTwoWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newTrial(t, Lane{Workers: 8}, Lane{Workers: 8})
		q.add(0, "pod", "pod", "pod")
		q.add(1, "pod")
		assert.Len(t, q.started(), 1)
		close(q.proceed)
		assert.Len(t, q.started(), 3, "once more in each lane")
	})
}

func TestACostlyItemIsChargedInFullAndHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := rate.NewLimiter(10, 1)
		q := newTrial(t, Lane{Workers: 4, Rate: budget}, Lane{Workers: 4, Rate: budget})
		close(q.proceed)
		q.AddCostly("busy", 0, "costly", 100)
		q.AddCostly("small", 0, "cheap", 2)
		q.add(1, "other lane")
		time.Sleep(time.Second)
		assert.ElementsMatch(t, []string{"cheap", "other lane"}, q.started())
		time.Sleep(9 * time.Second)
		assert.Len(t, q.started(), 2)
		time.Sleep(time.Second)
		assert.Len(t, q.started(), 3)
	})
}
