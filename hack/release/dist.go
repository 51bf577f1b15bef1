package main

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"ready.io/readygate/hack/images"
	"ready.io/readygate/hack/tools"
)

// release writes the checksums last, so a folder without them is unfinished.
func release(ctx context.Context, dist string, platforms []images.Options) error {
	version, err := images.Version()
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(dist), os.Mkdir(dist, 0o755)); err != nil {
		return err
	}
	if err := packageChart(ctx, dist); err != nil {
		return err
	}
	for _, platform := range platforms {
		log.Printf("Building for %s/%s", platform.OS, platform.Arch)
		suffix := fmt.Sprintf("-%s-%s-%s", version, platform.OS, platform.Arch)
		if platform.OS == "linux" {
			if err := saveImages(ctx, filepath.Join(dist, "readygate-images"+suffix+".tar"), platform); err != nil {
				return err
			}
		}
		if err := saveCommandLine(ctx, filepath.Join(dist, "kubectl-ready"+suffix), platform); err != nil {
			return err
		}
	}
	return writeChecksums(dist)
}

func packageChart(ctx context.Context, dist string) error {
	helm, err := tools.Path("helm")
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, helm, "package", filepath.Join(tools.Root(), "charts", "readygate"), "--destination", dist)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	return cmd.Run()
}

func saveImages(ctx context.Context, path string, platform images.Options) error {
	built, err := images.Product(ctx, platform)
	if err != nil {
		return err
	}
	var archive bytes.Buffer
	if err := errors.Join(images.WriteArchive(&archive, built...), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	if err := os.WriteFile(path, archive.Bytes(), 0o644); err != nil {
		return err
	}
	log.Printf("Saved %s and %s in %s", built[0].Tag, built[1].Tag, path)
	return nil
}

func saveCommandLine(ctx context.Context, stem string, platform images.Options) error {
	built, err := images.GoBuild(ctx, "./cmd/kubectl-ready", platform)
	if err != nil {
		return err
	}
	program, programErr := os.ReadFile(built)
	licence, licenceErr := os.ReadFile(filepath.Join(tools.Root(), "LICENSE"))
	if err := errors.Join(programErr, licenceErr); err != nil {
		return err
	}
	pack, extension := tarGzip, ".tar.gz"
	if platform.OS == "windows" {
		pack, extension = zipFiles, ".zip"
	}
	archive, err := pack([]images.File{{Path: filepath.Base(built), Mode: 0o755, Data: program}, {Path: "LICENSE", Mode: 0o644, Data: licence}})
	if err != nil {
		return err
	}
	return os.WriteFile(stem+extension, archive, 0o644)
}

func tarGzip(files []images.File) ([]byte, error) {
	archive, err := images.Tar(files)
	if err != nil {
		return nil, err
	}
	var buffer bytes.Buffer
	compressor := gzip.NewWriter(&buffer)
	_, err = compressor.Write(archive)
	err = errors.Join(err, compressor.Close())
	return buffer.Bytes(), err
}

func zipFiles(files []images.File) ([]byte, error) {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for _, file := range files {
		header := &zip.FileHeader{Name: file.Path, Method: zip.Deflate, Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)}
		header.SetMode(fs.FileMode(file.Mode))
		w, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(file.Data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return buffer.Bytes(), err
}

// writeChecksums writes what `sha256sum --check` reads.
func writeChecksums(dist string) error {
	entries, err := os.ReadDir(dist)
	if err != nil {
		return err
	}
	var sums strings.Builder
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dist, entry.Name()))
		if err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(data), entry.Name())
	}
	log.Printf("The release is in %s", dist)
	return os.WriteFile(filepath.Join(dist, "checksums.txt"), []byte(sums.String()), 0o644)
}
