package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/docs"
	"ready.io/readygate/test/fixture"
)

// onlyLooks matches the commands that a reader repeats until the cluster has caught up.
var onlyLooks = regexp.MustCompile(`^kubectl (-n \S+ )?(get|logs|ready status) `)

// This test is not parallel: the tutorial installs readygate.
func TestTutorial(t *testing.T) {
	require.NoError(t, env.Uninstall(t.Context()))
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		_, err := env.Helm(ctx, "uninstall", "--ignore-not-found")
		assert.NoError(t, err)
		_, err = env.Run(ctx, "kubectl", "delete", "namespace", "tutorial", "--ignore-not-found", "--wait=false")
		assert.NoError(t, err)
	})
	page, err := docs.Read(filepath.Join(tools.Root(), "docs", "tutorial.md"))
	require.NoError(t, err)

	// The suite's own cluster stands in for the one that the first block starts and the last block stops.
	last := len(page.Blocks) - 1
	require.Contains(t, page.Blocks[0].Text, "make cluster-up INSTALL=no\n")
	require.Equal(t, "make cluster-down\n", page.Blocks[last].Text)
	for _, block := range page.Blocks[1:last] {
		require.NotEmpty(t, block.Steps(), "this block has no command to run:\n%s", block.Text)
		for _, step := range block.Steps() {
			follow := func(ctx context.Context) error { return followStep(ctx, step) }
			if onlyLooks.MatchString(step.Command) {
				require.NoError(t, fixture.Await(t.Context(), "the tutorial's output", follow))
			} else {
				require.NoError(t, follow(t.Context()))
			}
		}
	}
}

func followStep(ctx context.Context, step docs.Step) error {
	shell := exec.CommandContext(ctx, "sh", "-c", step.Command)
	shell.Dir = tools.Root()
	shell.Env = env.Command(ctx, "kubectl").Env
	out, err := shell.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s%w\n%s", step.Command, err, out)
	}
	if !step.Shows(string(out)) {
		return fmt.Errorf("%sprinted:\n%s\nbut the tutorial shows:\n%s", step.Command, out, step.Output)
	}
	return nil
}
