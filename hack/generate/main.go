// Generate writes the files that are derived from others: the chart's CRDs and schema, the
// references of values and reasons, and the kustomize base.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"ready.io/readygate/hack/tools"
)

const chart = "charts/readygate"

func main() {
	check := flag.Bool("check", false, "write nothing, and fail if a file is out of date")
	flag.Parse()
	if err := generate(tools.Root(), *check); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func generate(root string, check bool) error {
	emit := func(path string, content []byte) error {
		file := filepath.Join(root, path)
		if old, err := os.ReadFile(file); err == nil && bytes.Equal(old, content) {
			return nil
		}
		if check {
			return fmt.Errorf("%s is out of date; run `make generate`", path)
		}
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return err
		}
		return os.WriteFile(file, content, 0o644)
	}

	crds, err := renderCRDs()
	if err != nil {
		return err
	}
	if err := emit(chart+"/files/crds.yaml", crds); err != nil {
		return err
	}
	reasons, err := renderReasons(os.DirFS(tools.Root()))
	if err != nil {
		return err
	}
	if err := emit("docs/reference/reasons.md", reasons); err != nil {
		return err
	}
	source, err := os.ReadFile(filepath.Join(root, chart, "values.yaml"))
	if err != nil {
		return err
	}
	values, err := parseValues(source)
	if err != nil {
		return fmt.Errorf("values.yaml: %w", err)
	}
	schema, err := schemaJSON(values)
	if err != nil {
		return err
	}
	// The schema comes first, because Helm checks the values against it.
	if err := emit(chart+"/values.schema.json", schema); err != nil {
		return err
	}
	if err := emit("docs/reference/values.md", reference(values)); err != nil {
		return err
	}
	manifests, err := renderBase(filepath.Join(root, chart))
	if err != nil {
		return err
	}
	return emit("config/webhook/manifests.yaml", manifests)
}
