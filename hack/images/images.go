// Package images builds the project's programs and container images, without Docker.
package images

import (
	"context"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"ready.io/readygate/hack/images/roots"
	"ready.io/readygate/hack/tools"
)

const (
	// Registry is the chart's default. No such host exists, so images with this name are loaded, never pulled.
	Registry = "local.test"

	nonRoot   = "65532:65532"
	rootsPath = "/etc/ssl/certs/ca-certificates.crt"
	// searchPath is what Docker gives an image that sets none.
	searchPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// Image is an image and its full name.
type Image struct {
	Tag string
	v1.Image
}

var (
	// ChartPrograms are those that readygate's own chart runs or injects.
	ChartPrograms = []string{"injector", "gate", "gate-protocols"}
	// Programs are the folders of cmd that have an image, and the Dockerfile's targets.
	Programs = slices.Concat(ChartPrograms, []string{"kubectl-ready"})
)

// Product builds an image of each of Programs. The Dockerfile must give the same contents.
func Product(ctx context.Context, o Options) ([]Image, error) { return Of(ctx, Programs, o) }

// Of builds the images of some of Programs, with the registry and tag that the chart has by default.
func Of(ctx context.Context, programs []string, o Options) (built []Image, err error) {
	version, err := o.Version()
	if err != nil {
		return nil, err
	}
	publicRoots := File{Path: rootsPath, Mode: 0o644, Data: roots.PEM()}
	for _, program := range programs {
		if _, err := os.Stat(filepath.Join(o.source(), "cmd", program)); err != nil && o.Source != "" {
			continue // that version did not have it
		}
		image, err := programImage(ctx, Registry+"/readygate/"+program+":"+version, "./cmd/"+program, Labels(program, version, o.Origin), o, publicRoots)
		if err != nil {
			return nil, err
		}
		built = append(built, image)
	}
	return built, nil
}

// Program builds an image that runs one main package, not as root.
func Program(ctx context.Context, tag, pkg string, o Options, extra ...File) (Image, error) {
	return programImage(ctx, tag, pkg, nil, o, extra...)
}

func programImage(ctx context.Context, tag, pkg string, labels map[string]string, o Options, extra ...File) (Image, error) {
	built, err := GoBuild(ctx, pkg, o)
	if err != nil {
		return Image{}, err
	}
	data, err := os.ReadFile(built)
	if err != nil {
		return Image{}, err
	}
	program := File{Path: "/" + path.Base(pkg), Mode: 0o755, Data: data}
	return New(tag, v1.Config{Entrypoint: []string{program.Path}, User: nonRoot, Env: []string{searchPath}, Labels: labels}, o, append(extra, program)...)
}

// Busybox builds an image from this machine's static BusyBox.
func Busybox(ctx context.Context, tag string, entrypoint ...string) (Image, error) {
	files, err := BusyboxFiles(ctx)
	if err != nil {
		return Image{}, err
	}
	return New(tag, v1.Config{Entrypoint: entrypoint, Env: []string{searchPath}}, Options{}, files...)
}

// BusyboxFiles are BusyBox, its applets in /bin, and /tmp.
func BusyboxFiles(ctx context.Context) ([]File, error) {
	data, err := os.ReadFile(tools.Busybox)
	if err != nil {
		return nil, err
	}
	applets, err := exec.CommandContext(ctx, tools.Busybox, "--list").Output()
	if err != nil {
		return nil, err
	}
	files := []File{{Path: "/tmp/", Mode: 0o1777}, {Path: "/bin/busybox", Mode: 0o755, Data: data}}
	for _, applet := range strings.Fields(string(applets)) {
		if applet != "busybox" {
			files = append(files, File{Path: "/bin/" + applet, Mode: 0o777, Link: "busybox"})
		}
	}
	return files, nil
}
