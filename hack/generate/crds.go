package main

import (
	"bytes"
	"fmt"
	"path/filepath"

	"ready.io/readygate/hack/tools"
)

// renderCRDs has controller-gen read the API's types.
func renderCRDs() ([]byte, error) {
	root := tools.Root()
	program := filepath.Join(root, "bin", "controller-gen")
	build := tools.Command("go", "-C", filepath.Join(root, "hack", "controllergen"), "build", "-buildvcs=false", "-o", program, "sigs.k8s.io/controller-tools/cmd/controller-gen")
	if out, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building controller-gen: %w: %s", err, out)
	}
	var problem bytes.Buffer
	cmd := tools.Command(program, "crd", "paths=./internal/api/...", "output:stdout")
	cmd.Dir, cmd.Stderr = root, &problem
	crds, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("controller-gen: %w: %s", err, &problem)
	}
	return append([]byte("# Generated from internal/api by \"make generate\".\n"), crds...), nil
}
