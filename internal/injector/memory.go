package injector

import (
	"math"
	"os"
	"runtime/debug"
)

const (
	// programMemory is the program's own code, which counts against the container's limit but not against the Go runtime's,
	// and a margin: the runtime's limit is a goal that it can overshoot.
	programMemory = 72 << 20
	// gcPercent trades a little CPU time for a lower peak.
	gcPercent = 70
)

// tuneCollector keeps the whole process within GOMEMLIMIT, which the chart sets to the container's limit. It returns that limit.
func tuneCollector() (limit int64) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	limit = debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(runtimeShare(limit))
	return limit
}

// runtimeShare is at least half of the limit. With less, the garbage collector would run all the time.
func runtimeShare(limit int64) int64 {
	if limit == math.MaxInt64 {
		return limit
	}
	return max(limit-programMemory, limit/2)
}
