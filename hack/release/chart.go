package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"ready.io/readygate/hack/tools"
)

func packageChart(ctx context.Context, helm, dir string) error {
	return runHelm(ctx, helm, "package", filepath.Join(tools.Root(), "charts", "readygate"), "--destination", dir)
}

func runHelm(ctx context.Context, helm string, args ...string) error {
	cmd := exec.CommandContext(ctx, helm, args...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("helm %s: %w", args[0], err)
	}
	return nil
}
