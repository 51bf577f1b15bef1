//go:build linux

package main

import (
	"archive/tar"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// contents is an image without its layers, history and time stamps.
type contents struct {
	Platform, User string
	Entrypoint     []string
	Labels, Files  map[string]string
}

func compare(archive string, release v1.Image) error {
	built, err := tarball.ImageFromPath(archive, nil)
	if err != nil {
		return err
	}
	got, gotErr := contentsOf(built)
	want, wantErr := contentsOf(release)
	if err := errors.Join(gotErr, wantErr); err != nil {
		return err
	}
	if diff := cmp.Diff(want, got); diff != "" {
		return fmt.Errorf("the images differ (-release +Dockerfile):\n%s", diff)
	}
	return nil
}

func contentsOf(image v1.Image) (contents, error) {
	config, err := image.ConfigFile()
	if err != nil {
		return contents{}, err
	}
	c := contents{config.OS + "/" + config.Architecture, config.Config.User, config.Config.Entrypoint, config.Config.Labels, map[string]string{}}
	delete(c.Labels, "io.buildah.version")
	flat := mutate.Extract(image)
	defer flat.Close()
	for archive := tar.NewReader(flat); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return c, nil
		}
		if err != nil {
			return c, err
		}
		sum := sha256.New()
		if _, err := io.Copy(sum, archive); err != nil {
			return c, err
		}
		c.Files[path.Clean("/"+header.Name)] = fmt.Sprintf("%s %d:%d %x", header.FileInfo().Mode(), header.Uid, header.Gid, sum.Sum(nil))
	}
}
