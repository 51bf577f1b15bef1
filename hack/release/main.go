// Command release builds what users install.
//
//	release images   the images for this machine's processor, in dist/images.tar
//	release all      the chart, images, SBOMs and command line for every platform, in dist
//	release push     the images, for every Linux platform, and the chart, to $REGISTRY
//
// $PLATFORMS narrows the platforms, as in linux/amd64,darwin/arm64.
// $DOWNLOAD_URL is where the krew manifest says the archives are.
// $SOURCE_URL and $REVISION name the repository and the commit in the images' labels.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"ready.io/readygate/hack/images"
	"ready.io/readygate/hack/tools"
)

// Each supported platform has a build in .goreleaser.yaml.
var supported = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, strings.Join(os.Args[1:], " ")); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, command string) error {
	platforms, err := parsePlatforms(os.Getenv("PLATFORMS"))
	if err != nil {
		return err
	}
	origin := images.Origin{URL: strings.TrimSpace(os.Getenv("SOURCE_URL")), Revision: strings.TrimSpace(os.Getenv("REVISION"))}
	for i := range platforms {
		platforms[i].Origin = origin
	}
	dist := filepath.Join(tools.Root(), "dist")
	switch command {
	case "images":
		_, err := saveImages(ctx, filepath.Join(dist, "images.tar"), images.Options{Origin: origin})
		return err
	case "all":
		return release(ctx, dist, os.Getenv("DOWNLOAD_URL"), platforms)
	case "push":
		return buildAndPush(ctx, os.Getenv("REGISTRY"), platforms)
	}
	return errors.New("usage: release images|all|push")
}

func parsePlatforms(text string) ([]images.Options, error) {
	names := strings.Fields(strings.ReplaceAll(strings.ToLower(text), ",", " "))
	if len(names) == 0 {
		names = supported
	}
	var platforms []images.Options
	for _, name := range names {
		if !slices.Contains(supported, name) {
			return nil, fmt.Errorf("PLATFORMS has %q; choose among %s", name, strings.Join(supported, ", "))
		}
		system, arch, _ := strings.Cut(name, "/")
		if platform := (images.Options{OS: system, Arch: arch, Release: true}); !slices.Contains(platforms, platform) {
			platforms = append(platforms, platform)
		}
	}
	return platforms, nil
}
