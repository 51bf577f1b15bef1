package images

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"

	"go.yaml.in/yaml/v3"

	"ready.io/readygate/hack/tools"
)

// Options say what to build for. The zero value is Linux on this machine's processor.
type Options struct {
	OS, Arch string
	// Release builds are reproducible and compressed. They share no compiled code with other builds.
	Release bool
	// Source is the folder of another version's sources, such as tools.Released. Empty means this checkout.
	Source string
	Origin Origin
}

func (o Options) os() string   { return cmp.Or(o.OS, "linux") }
func (o Options) arch() string { return cmp.Or(o.Arch, runtime.GOARCH) }

func (o Options) source() string { return cmp.Or(o.Source, tools.Root()) }

// Version is the chart's appVersion, which tags the images and is compiled into the programs.
func Version() (string, error) { return Options{}.Version() }

// Version is that of the options' Source.
func (o Options) Version() (string, error) {
	text, err := os.ReadFile(filepath.Join(o.source(), "charts", "readygate", "Chart.yaml"))
	if err != nil {
		return "", err
	}
	var chart struct {
		AppVersion string `yaml:"appVersion"`
	}
	if err := yaml.Unmarshal(text, &chart); err != nil {
		return "", fmt.Errorf("reading Chart.yaml: %w", err)
	}
	return chart.AppVersion, nil
}

// GoBuild compiles a main package, such as ./cmd/gate, and returns the program's path.
// Programs stay in bin/, so an unchanged one is not linked again.
func GoBuild(ctx context.Context, pkg string, o Options) (string, error) {
	version, err := o.Version()
	if err != nil {
		return "", err
	}
	folder, args := o.os()+"-"+o.arch(), []string{"build", "-buildvcs=false"}
	if o.Release {
		folder, args = folder+"-release", append(args, "-trimpath")
	}
	output := filepath.Join(o.source(), "bin", folder, path.Base(pkg))
	if err := os.MkdirAll(filepath.Dir(output), 0o755); err != nil {
		return "", err
	}
	lock, err := tools.Lock(output + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	args = append(args, "-ldflags=-s -w -X ready.io/readygate/internal/version.Version="+version, "-o", output, pkg)
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = o.source()
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+o.os(), "GOARCH="+o.arch())
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", pkg, err, out)
	}
	return output, nil
}
