package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"go.yaml.in/yaml/v3"

	"ready.io/readygate/hack/images"
	"ready.io/readygate/hack/tools"
)

func chartDir() string { return filepath.Join(tools.Root(), "charts", "readygate") }

func packageChart(ctx context.Context, helm, chart, destination string) error {
	return runHelm(ctx, helm, "package", chart, "--destination", destination)
}

// copyChart makes registry the copy's default, so that installing it needs no value.
func copyChart(to, registry string) error {
	if err := os.CopyFS(to, os.DirFS(chartDir())); err != nil {
		return err
	}
	file := filepath.Join(to, "values.yaml")
	values, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	before, after, found := strings.Cut(string(values), "registry: "+images.Registry)
	if !found {
		return fmt.Errorf("values.yaml does not have image.registry: %s", images.Registry)
	}
	return os.WriteFile(file, []byte(before+"registry: "+strconv.Quote(registry)+after), 0o644)
}

// pushChart returns the arguments by which other Helm commands find the chart that it pushed.
func pushChart(ctx context.Context, helm, registry string) ([]string, error) {
	version, err := chartVersion()
	if err != nil {
		return nil, err
	}
	flags, err := connectionFlags(ctx, registry)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "readygate-chart-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	chart := filepath.Join(dir, "readygate")
	if err := copyChart(chart, registry); err != nil {
		return nil, err
	}
	if err := packageChart(ctx, helm, chart, dir); err != nil {
		return nil, err
	}
	archive, charts := filepath.Join(dir, "readygate-"+version+".tgz"), "oci://"+registry+"/readygate/charts"
	if err := runHelm(ctx, helm, append([]string{"push", archive, charts}, flags...)...); err != nil {
		return nil, err
	}
	return append([]string{charts + "/readygate", "--version", version}, flags...), nil
}

func chartVersion() (string, error) {
	text, err := os.ReadFile(filepath.Join(chartDir(), "Chart.yaml"))
	if err != nil {
		return "", err
	}
	var chart struct{ Version string }
	if err := yaml.Unmarshal(text, &chart); err != nil {
		return "", fmt.Errorf("reading Chart.yaml: %w", err)
	}
	return chart.Version, nil
}

// connectionFlags make Helm reach the registry as the images do. They fall back to plain HTTP when a
// loopback or private address has no TLS, but Helm must be told.
func connectionFlags(ctx context.Context, registry string) ([]string, error) {
	host, _, _ := strings.Cut(registry, "/")
	parsed, err := name.NewRegistry(host)
	if err != nil || parsed.Scheme() == "https" {
		return nil, err
	}
	answer, err := transport.Ping(ctx, parsed, remote.DefaultTransport)
	if err != nil || !answer.Insecure {
		return nil, err
	}
	return []string{"--plain-http"}, nil
}

func runHelm(ctx context.Context, helm string, args ...string) error {
	cmd := exec.CommandContext(ctx, helm, args...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("helm %s: %w", args[0], err)
	}
	return nil
}
