package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"ready.io/readygate/hack/images"
)

func buildAndPush(ctx context.Context, registry string, platforms []images.Options) error {
	registry, err := images.CleanRegistry(registry)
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
	fmt.Printf("\n  helm install readygate charts/readygate -n readygate-system --create-namespace --set image.registry=%s\n\n", registry)
	return nil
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
