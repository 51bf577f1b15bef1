package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"ready.io/readygate/hack/images"
	"ready.io/readygate/hack/tools"
)

// release writes the checksums last, so a folder without them is unfinished.
func release(ctx context.Context, dist, downloads string, platforms []images.Options) error {
	version, err := images.Version()
	if err != nil {
		return err
	}
	downloads, err = downloadURL(downloads, version)
	if err != nil {
		return err
	}
	helm, err := tools.Path("helm")
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(dist), os.Mkdir(dist, 0o755)); err != nil {
		return err
	}
	if err := packageChart(ctx, helm, chartDir(), dist); err != nil {
		return err
	}
	for _, platform := range platforms {
		if platform.OS != "linux" {
			continue
		}
		log.Printf("Building the images for linux/%s", platform.Arch)
		name := fmt.Sprintf("readygate-images-%s-linux-%s.tar", version, platform.Arch)
		built, err := saveImages(ctx, filepath.Join(dist, name), platform)
		if err != nil {
			return err
		}
		for _, image := range built {
			if err := writeSBOM(ctx, dist, image); err != nil {
				return err
			}
		}
	}
	if err := runGoreleaser(ctx, dist, version, downloads, platforms); err != nil {
		return err
	}
	log.Printf("The release is in %s", dist)
	return nil
}

func saveImages(ctx context.Context, path string, platform images.Options) ([]images.Image, error) {
	built, err := images.Product(ctx, platform)
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	if err := errors.Join(images.WriteArchive(&archive, built...), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return nil, err
	}
	if err := os.WriteFile(path, archive.Bytes(), 0o644); err != nil {
		return nil, err
	}
	for _, image := range built {
		log.Printf("Saved %s in %s", image.Tag, path)
	}
	return built, nil
}
