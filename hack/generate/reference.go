package main

import (
	"bytes"
	"fmt"
	"strings"
)

const referenceHead = `<!-- Generated from charts/readygate/values.yaml by "make generate". -->

# Chart values

` + "```yaml" + `
image:
  registry: registry.example.com
defaultTimeout: 10m
serviceMonitor:
  enabled: true
` + "```" + `

Helm refuses any key that is not listed here. For the steps, see [Install](../operations/install.md).

| Value | Default | Meaning |
|---|---|---|
`

func reference(values []value) []byte {
	page := bytes.NewBufferString(referenceHead)
	writeRows(page, values)
	return page.Bytes()
}

func writeRows(page *bytes.Buffer, values []value) {
	for _, v := range values {
		if v.children != nil {
			writeRows(page, v.children)
			continue
		}
		meaning := v.description
		if v.schema.Enum != nil {
			meaning += " One of `" + strings.Join(v.schema.Enum, "`, `") + "`."
		}
		fmt.Fprintf(page, "| `%s` | `%s` | %s |\n", v.path, v.defaultYAML, strings.ReplaceAll(meaning, "|", `\|`))
	}
}
