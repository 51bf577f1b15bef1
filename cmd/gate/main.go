// Command gate is the init container that holds a pod until its requirements are met.
package main

import (
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"ready.io/readygate/internal/gate"
)

func main() {
	// The kernel drops any signal to PID 1 that has no handler, so this comes first.
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT)

	// One gate runs in every waiting pod, so it trades speed for memory.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(25)

	os.Exit(gate.Main(os.Args[1:], os.Stdout, stop))
}
