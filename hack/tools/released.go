package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

// releasedCommit is the last release, with which upgrades and the Go API must stay compatible.
const releasedCommit = "17f038f12b9149e78bd55a5666c10773a645c2e4"

// Released returns a folder with the sources of the last release, taken from this checkout's history.
// Only the chart's appVersion differs: it ends in the commit, so that the release's images and programs
// can be told from this checkout's.
func Released(ctx context.Context) (string, error) {
	if err := System(ctx, "git"); err != nil {
		return "", err
	}
	return export(ctx, Root(), releasedCommit)
}

func export(ctx context.Context, repository, commit string) (string, error) {
	// Asked first, so that a cache that another checkout filled hides nothing.
	archive, err := run(ctx, nil, "git", "-C", repository, "archive", commit)
	if err != nil {
		return "", fmt.Errorf("cannot read the released commit %.7s; this needs a git clone with its history, "+
			"so in a shallow one run `git fetch --unshallow`: %w", commit, err)
	}
	dir, err := Dir("released")
	if err != nil {
		return "", err
	}
	lock, err := Lock(filepath.Join(dir, ".lock"))
	if err != nil {
		return "", err
	}
	defer lock.Close()
	// The path stays the same, because Go's build cache goes by it.
	sources := filepath.Join(dir, commit)
	if exists(sources) {
		return sources, nil
	}
	partial := sources + ".partial"
	if err := errors.Join(os.RemoveAll(partial), os.Mkdir(partial, 0o755)); err != nil {
		return "", err
	}
	if _, err := run(ctx, archive, "tar", "-x", "-f", "-", "-C", partial); err != nil {
		return "", err
	}
	if err := markVersion(filepath.Join(partial, "charts", "readygate", "Chart.yaml"), commit[:7]); err != nil {
		return "", err
	}
	return sources, os.Rename(partial, sources)
}

var appVersion = regexp.MustCompile(`(?m)^appVersion: "?[^"\s]+`)

// markVersion changes the chart because `helm upgrade` would carry an image.tag value over to the next version.
func markVersion(chart, suffix string) error {
	text, err := os.ReadFile(chart)
	if err != nil {
		return err
	}
	if !appVersion.Match(text) {
		return fmt.Errorf("%s has no appVersion", chart)
	}
	return os.WriteFile(chart, appVersion.ReplaceAll(text, []byte("${0}-"+suffix)), 0o644)
}

func run(ctx context.Context, stdin []byte, program string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}
