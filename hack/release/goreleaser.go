package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"ready.io/readygate/hack/images"
	"ready.io/readygate/hack/tools"
)

// runGoreleaser adds to dist the command line's archives, their krew manifest, and checksums that also
// cover what dist held before.
func runGoreleaser(ctx context.Context, dist, version, downloads string, platforms []images.Options) error {
	goreleaser, err := tools.Path("goreleaser")
	if err != nil {
		return err
	}
	var names, results []string
	for _, platform := range platforms {
		names = append(names, platform.OS+"/"+platform.Arch)
		extension := "tar.gz"
		if platform.OS == "windows" {
			extension = "zip"
		}
		results = append(results, fmt.Sprintf("kubectl-ready-%s-%s-%s.%s", version, platform.OS, platform.Arch, extension))
	}
	// One at a time, because each build already uses every core.
	cmd := exec.CommandContext(ctx, goreleaser, "release", "--snapshot", "--clean", "--parallelism=1")
	cmd.Dir, cmd.Stdout, cmd.Stderr = tools.Root(), os.Stderr, os.Stderr
	cmd.Env = append(os.Environ(), "VERSION="+version, "PLATFORMS="+strings.Join(names, ","), "DOWNLOAD_URL="+downloads,
		// Otherwise goreleaser reads the nearest tag, and stops if that is not a version.
		"GORELEASER_CURRENT_TAG=v"+version)
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("goreleaser: %w", err)
	}
	for _, result := range append(results, "krew/ready.yaml", "checksums.txt") {
		if err := os.Rename(filepath.Join(tools.Root(), "bin", "goreleaser", result), filepath.Join(dist, filepath.Base(result))); err != nil {
			return err
		}
	}
	return nil
}

// downloadURL returns the folder from which the krew manifest says to fetch the archives.
func downloadURL(text, version string) (string, error) {
	clean := strings.TrimSpace(text)
	if clean == "" {
		return "https://example.com/readygate/v" + version, nil
	}
	parsed, err := url.Parse(clean)
	if err != nil || parsed.Host == "" || (parsed.Scheme != "https" && parsed.Scheme != "http") || strings.ContainsAny(clean, "?#") {
		return "", fmt.Errorf("DOWNLOAD_URL=%q is not a folder's address; give one like https://example.com/readygate/v%s", text, version)
	}
	return strings.TrimRight(clean, "/"), nil
}
