// The injector is readygate's admission webhook and controller.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"ready.io/readygate/internal/injector"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	// A second signal ends the process without draining.
	context.AfterFunc(ctx, stop)
	os.Exit(injector.Main(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
