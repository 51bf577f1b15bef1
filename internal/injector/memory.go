package injector

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	burstPeriod = 5 * time.Second
	// burstBytes is several times what renewing the Lease, answering probes and polling allocate in a period.
	burstBytes = 4 << 20
)

// bursts tells from readings of the bytes allocated so far, one each period, when a spell of work has ended.
type bursts struct {
	allocated uint64
	busy      bool
}

func (b *bursts) ended(allocated uint64) bool {
	wasBusy := b.busy
	b.busy, b.allocated = allocated-b.allocated >= burstBytes, allocated
	return wasBusy && !b.busy
}

// returnMemory gives the node back what a burst of pods used. A quiet process seldom collects, so Go alone would
// take minutes.
func returnMemory(ctx context.Context) {
	ticker := time.NewTicker(burstPeriod)
	defer ticker.Stop()
	reading := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var work bursts
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if metrics.Read(reading); work.ended(reading[0].Value.Uint64()) {
			runtime.GC() // pooled buffers survive one collection
			debug.FreeOSMemory()
		}
	}
}
