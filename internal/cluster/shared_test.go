package cluster

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

func TestCallersShareOnlyAReadThatStartsAfterTheyAsk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s shared[string, int]
		reads, answer := 0, make(chan struct{})
		read := func(context.Context) (int, error) {
			reads++
			<-answer
			return reads, nil
		}
		var callers sync.WaitGroup
		ask := func(want int) {
			callers.Go(func() {
				got, err := s.do(t.Context(), "key", read)
				assert.NoError(t, err)
				assert.Equal(t, want, got)
			})
		}
		ask(1)
		synctest.Wait()
		for range 500 {
			ask(2)
		}
		synctest.Wait()
		close(answer)
		callers.Wait()
		assert.Equal(t, 2, reads)
		synctest.Wait()
		assert.Empty(t, s.next)
	})
}

func TestAReadLastsAsLongAsAnyCallerWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s shared[string, bool]
		answer := make(chan struct{})
		read := func(ctx context.Context) (bool, error) {
			select {
			case <-answer:
				return true, nil
			case <-ctx.Done():
				return false, ctx.Err()
			}
		}
		ask := func() (context.CancelFunc, <-chan error) {
			ctx, cancel := context.WithCancel(t.Context())
			result := make(chan error, 1)
			go func() {
				_, err := s.do(ctx, "key", read)
				result <- err
			}()
			synctest.Wait()
			return cancel, result
		}
		cancelAlone, alone := ask()
		cancelImpatient, impatient := ask()
		cancelPatient, patient := ask()
		defer cancelPatient()

		cancelAlone()
		assert.ErrorIs(t, <-alone, context.Canceled)
		synctest.Wait()
		cancelImpatient()
		assert.ErrorIs(t, <-impatient, context.Canceled)
		answer <- struct{}{}
		assert.NoError(t, <-patient)
	})
}
