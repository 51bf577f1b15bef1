package main

import (
	"bytes"
	"fmt"
	"regexp"

	"ready.io/readygate/hack/tools"
)

const baseHead = "# Generated from charts/readygate by \"make generate\".\n"

var (
	helmOnlyLines = regexp.MustCompile(`(?m)^(# Source: .*| *helm\.sh/chart: .*| *app\.kubernetes\.io/managed-by: Helm|)\n`)
	emptyDocument = regexp.MustCompile(`(?m)(^---\n)+`)
)

// renderBase leaves out the install check, which only Helm or Argo CD would wait for.
func renderBase(chartDir string) ([]byte, error) {
	helm, err := tools.Path("helm")
	if err != nil {
		return nil, err
	}
	var problem bytes.Buffer
	// A base cannot tell whether its platform allows a Role in kube-system.
	cmd := tools.Command(helm, "template", "readygate", chartDir, "--namespace=readygate-system", "--set=verify.enabled=false,countAPIServers=false")
	cmd.Stderr = &problem
	rendered, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("helm template: %w: %s", err, &problem)
	}
	rendered = emptyDocument.ReplaceAll(helmOnlyLines.ReplaceAll(rendered, nil), []byte("---\n"))
	return append([]byte(baseHead), rendered...), nil
}
