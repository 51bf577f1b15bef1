package fairqueue

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func drain(q *Queue[string]) (items []string) {
	for {
		item, _, ok := q.take()
		if !ok {
			return items
		}
		q.Done(item)
		items = append(items, item)
	}
}

func TestTenantsTakeTurns(t *testing.T) {
	q := New[string](1)
	for _, item := range []string{"a1", "a2", "a3", "a4", "b1", "c1", "b2"} {
		q.Add(item[:1], 0, item)
	}
	assert.Equal(t, []string{"a1", "b1", "c1", "a2", "b2", "a3", "a4"}, drain(q))
}

func TestAnItemIsQueuedOnceAtItsMostUrgentPriority(t *testing.T) {
	q := New[string](3)
	q.Add("a", 2, "repeat")
	q.Add("a", 1, "message")
	q.Add("a", 2, "release")
	q.Add("a", 0, "release")
	q.Add("a", 2, "release")
	q.Add("a", 0, "withdrawn")
	q.Remove("withdrawn")
	assert.Equal(t, []string{"release", "message", "repeat"}, drain(q))
}

func TestAnItemAddedWhileTakenComesBackAfterDone(t *testing.T) {
	q := New[string](1)
	q.Add("a", 0, "pod")
	item, _, ok := q.Get(t.Context())
	require.True(t, ok)
	q.Add("a", 0, item)
	assert.Empty(t, drain(q))
	q.Done(item)
	assert.Equal(t, []string{"pod"}, drain(q))
}

func TestEveryIdleWorkerGetsAnItem(t *testing.T) {
	q := New[int](1)
	got := make(chan int)
	for range 8 {
		go func() {
			item, _, _ := q.Get(t.Context())
			got <- item
		}()
	}
	var items []int
	for i := range 8 {
		q.Add("a", 0, i)
	}
	for range 8 {
		items = append(items, <-got)
	}
	assert.ElementsMatch(t, []int{0, 1, 2, 3, 4, 5, 6, 7}, items)
}

func TestGetEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	_, _, ok := New[int](1).Get(ctx)
	assert.False(t, ok)
}
