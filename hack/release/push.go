package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os/exec"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"ready.io/readygate/hack/images"
	"ready.io/readygate/hack/tools"
)

func buildAndPush(ctx context.Context, registry string, platforms []images.Options) error {
	registry, err := images.CleanRegistry(registry)
	if err != nil {
		return err
	}
	helm, err := findHelm()
	if err != nil {
		return err
	}
	var all []images.Image
	for _, platform := range platforms {
		if platform.OS != "linux" {
			continue
		}
		log.Printf("Building for linux/%s", platform.Arch)
		built, err := images.Product(ctx, platform)
		if err != nil {
			return err
		}
		all = append(all, built...)
	}
	if len(all) == 0 {
		return errors.New("PLATFORMS has no Linux platform, so there is no image to push")
	}
	if err := push(ctx, registry, all); err != nil {
		return err
	}
	// The chart goes last, so that it never names images that are not there.
	chart, err := pushChart(ctx, helm, registry)
	if err != nil {
		return err
	}
	fmt.Printf("\n  helm install readygate %s \\\n    -n readygate-system --create-namespace\n\n", strings.Join(chart, " "))
	return nil
}

// findHelm prefers the user's own Helm, so that installing readygate needs no conda installer.
func findHelm() (string, error) {
	if helm, err := exec.LookPath("helm"); err == nil {
		return helm, nil
	}
	helm, err := tools.Path("helm")
	if err != nil {
		return "", fmt.Errorf("helm is not on PATH; install it, since it cannot be fetched: %w", err)
	}
	return helm, nil
}

// push uploads the images that share a tag as one index, from which each node picks its own.
func push(ctx context.Context, registry string, all []images.Image) error {
	indexes := map[string]v1.ImageIndex{}
	for _, image := range all {
		config, err := image.ConfigFile()
		if err != nil {
			return err
		}
		tag := images.Rehome(image.Tag, registry)
		if indexes[tag] == nil {
			indexes[tag] = mutate.IndexMediaType(empty.Index, types.DockerManifestList)
		}
		indexes[tag] = mutate.AppendManifests(indexes[tag], mutate.IndexAddendum{Add: image.Image, Descriptor: v1.Descriptor{Platform: config.Platform()}})
	}
	for tag, index := range indexes {
		digest, err := index.Digest()
		if err != nil {
			return err
		}
		if err := images.Push(ctx, tag, index); err != nil {
			return err
		}
		log.Printf("Pushed %s@%s", tag, digest)
	}
	return nil
}
