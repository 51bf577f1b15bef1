package budget

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheDefaultLimitIsDivided(t *testing.T) {
	assert.Equal(t, Limits{Kept: 91 << 20, Shared: 21 << 20, Alone: 56 << 20}, ForMemory(256<<20).limits)
	assert.Nil(t, ForMemory(math.MaxInt64))
}

func TestNamespacesThatKeepAllTheyCanLeaveRoomForAnother(t *testing.T) {
	const pod = 12 << 10
	b := ForMemory(256 << 20)
	for n := range 30 {
		for i := 0; b.Keep([2]int{n, i}, Claim{Namespace: fmt.Sprint(n), Bytes: pod}); i++ {
			require.LessOrEqual(t, b.kept.total, b.limits.Kept*7/8)
		}
	}
	assert.True(t, b.Keep("newcomer", Claim{Namespace: "new", Bytes: pod}))
	assert.False(t, b.Keep("set", Claim{Namespace: "0", Bytes: 10 << 20}))
	assert.True(t, b.Keep("set", Claim{Namespace: "0", Bytes: 10 << 20, InTurn: true}))
	for i := 0; b.Keep(i, Claim{Namespace: "0", Bytes: pod, InTurn: true}); i++ {
		require.LessOrEqual(t, b.kept.total+b.inTurn.total, b.limits.Kept)
	}
	assert.True(t, b.Keep("another", Claim{Namespace: "newer", Bytes: pod}), "turns take nothing from namespaces that keep little")
	assert.True(t, b.Keep([2]int{0, 0}, Claim{Namespace: "0", Bytes: pod}), "what is reserved is not taken back")
	for _, owner := range b.Owners() {
		b.Release(owner)
	}
	assert.Equal(t, newLedger(), b.kept)
}

func TestLargeWorkGoesRoundTheNamespacesAndSmallWorkDoesNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, finish := New(Limits{Shared: 30, Alone: 100}), make(chan struct{})
		var order []string
		for _, namespace := range []string{"busy", "busy", "busy", "busy", "other"} {
			go func() {
				_, err := b.Do(t.Context(), namespace, 0, func(ctx context.Context) {
					if Need(ctx, 50) == nil {
						order = append(order, namespace)
						<-finish
					}
				})
				assert.NoError(t, err)
			}()
			synctest.Wait()
		}
		usage, err := b.Do(t.Context(), "busy", 0, func(ctx context.Context) { _, _ = Need(ctx, 4), Charge(ctx, 6) })
		require.NoError(t, err)
		assert.Equal(t, Usage{Largest: 4, Held: 6}, usage)
		close(finish)
		synctest.Wait()
		assert.Equal(t, []string{"busy", "busy", "other", "busy", "busy"}, order)
	})
}

func TestASmallCheckRunsThoughBusyNamespacesHaveLeftNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, finish := ForMemory(256<<20), make(chan struct{})
		defer close(finish)
		hold := func(account string, bytes int) {
			go func() { _, _ = b.Try(t.Context(), account, bytes, func(context.Context) { <-finish }) }()
			synctest.Wait()
		}
		hold("alone", 50<<20)
		for n := range 30 {
			hold(fmt.Sprint(n), (b.limits.Shared-b.working.total)/3)
		}
		_, err := b.Try(t.Context(), "quiet", 100<<10, func(context.Context) {})
		require.NoError(t, err)
		_, err = b.Try(t.Context(), "large", 1<<20, func(context.Context) {})
		require.ErrorIs(t, err, ErrOverShare)

		for n := range 1000 {
			hold(fmt.Sprint("small-", n), 100<<10)
		}
		assert.LessOrEqual(t, b.working.total, 2*b.limits.Shared)
	})
}

func TestWorkPastTheLimitFailsThoughItIgnoresTheRefusal(t *testing.T) {
	_, err := New(Limits{Shared: 30, Alone: 100}).Do(t.Context(), "a", 0, func(ctx context.Context) {
		_, _ = Charge(ctx, 60), Need(ctx, 60)
		assert.Error(t, ctx.Err())
		assert.NoError(t, Need(Exempt(ctx), 1000))
	})
	assert.Equal(t, TooLargeError{100}, err)
}

func TestAllWorkEndsWithinTheBudget(t *testing.T) {
	b, random := New(Limits{Shared: 300, Alone: 1000}), rand.New(rand.NewPCG(1, 2))
	var inUse atomic.Int64
	var all sync.WaitGroup
	for range 2000 {
		namespace, step, abandoned := fmt.Sprint(random.IntN(10)), 1+random.IntN(100), random.IntN(5) == 0
		all.Go(func() {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if abandoned {
				go cancel()
			}
			steps := 0
			_, err := b.Do(ctx, namespace, 0, func(ctx context.Context) {
				for steps = 0; steps < 10 && Charge(ctx, step) == nil; steps++ {
					assert.LessOrEqual(t, inUse.Add(int64(step)), int64(1300+10*300/64), "with what ten small accounts may overdraw")
					runtime.Gosched()
				}
				inUse.Add(-int64(steps * step))
			})
			assert.True(t, abandoned || err == nil && steps == 10, "%d steps, and %v", steps, err)
		})
	}
	all.Wait()
	assert.Equal(t, newLedger(), b.working)
	assert.True(t, b.alone.tryTake())
}

func TestJSONWeighsByItsValuesAndNotByWhatItsStringsHold(t *testing.T) {
	dense := "[" + strings.Repeat(`{"a":"\\"},`, 1000) + "0]"
	assert.Greater(t, Weigh([]byte(dense)), 1000*perObject)
	quoted, err := json.Marshal(dense)
	require.NoError(t, err)
	assert.Equal(t, perByte*len(quoted), Weigh(quoted))
}
