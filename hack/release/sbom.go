package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"ready.io/readygate/hack/images"
	"ready.io/readygate/hack/tools"
)

// writeSBOM has syft list what is in an image, as SPDX. It needs no network: licences come from Go's module cache.
func writeSBOM(ctx context.Context, dist string, image images.Image) error {
	syft, err := tools.Path("syft")
	if err != nil {
		return err
	}
	config, err := image.ConfigFile()
	if err != nil {
		return err
	}
	work, err := os.MkdirTemp("", "readygate-sbom-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	var archive bytes.Buffer
	if err := images.WriteArchive(&archive, image); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(work, "image.tar"), archive.Bytes(), 0o600); err != nil {
		return err
	}

	program, version, _ := strings.Cut(path.Base(image.Tag), ":")
	sbom := filepath.Join(dist, fmt.Sprintf("readygate-%s-%s-%s-%s.spdx.json", program, version, config.OS, config.Architecture))
	cmd := exec.CommandContext(ctx, syft, "scan", "docker-archive:image.tar", "--output=spdx-json="+sbom,
		"--source-name=readygate/"+program, "--source-version="+version)
	cmd.Dir = work
	cmd.Env = append(os.Environ(), "SYFT_CHECK_FOR_APP_UPDATE=false", "SYFT_CACHE_DIR="+work,
		"SYFT_GOLANG_SEARCH_REMOTE_LICENSES=false", "SYFT_GOLANG_SEARCH_LOCAL_MOD_CACHE_LICENSES=true")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("syft: %w\n%s", err, out)
	}
	log.Printf("Wrote %s", sbom)
	return nil
}
