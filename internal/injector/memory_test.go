package injector

import (
	"math"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheRuntimeLeavesRoomForTheProgram(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	for limit, want := range map[int64]int64{256 << 20: 184 << 20, 64 << 20: 32 << 20, math.MaxInt64: math.MaxInt64} {
		debug.SetMemoryLimit(limit)
		assert.Equal(t, limit, tuneCollector())
		assert.Equal(t, want, debug.SetMemoryLimit(-1))
	}
}
