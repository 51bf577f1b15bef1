package injector

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMemoryIsReturnedOnceAfterEachBurstAndNeverDuringOne(t *testing.T) {
	const quiet, busy = burstBytes - 1, burstBytes
	var work bursts
	var allocated uint64
	var endedAt []int
	for period, bytes := range []uint64{quiet, quiet, busy, busy, quiet, quiet, busy, quiet} {
		if allocated += bytes; work.ended(allocated) {
			endedAt = append(endedAt, period)
		}
	}
	assert.Equal(t, []int{4, 7}, endedAt)
}
