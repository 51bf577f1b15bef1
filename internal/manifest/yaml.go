package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// RenderFirst is the advice for a template.
const RenderFirst = "render it first, as in: helm template CHART | kubectl ready lint -"

func unrendered(n *yaml.Node) error {
	return fmt.Errorf("line %d looks like an unrendered Helm template: %s", n.Line, RenderFirst)
}

// yamlParser parses one file. The library limits aliases only when it decodes nodes into values, so this does.
type yamlParser struct {
	budget int                // how much more the file may weigh with every alias written out
	sizes  map[*yaml.Node]int // of the anchored nodes that have been resolved to their end
}

func newYAMLParser(text string) *yamlParser {
	return &yamlParser{budget: 100_000 + len(text), sizes: map[*yaml.Node]int{}}
}

// meteredReader stops the YAML library before it has built too many nodes, which it cannot be told to limit.
type meteredReader struct {
	text   io.Reader
	values int // estimated from the punctuation
}

func (m *meteredReader) Read(p []byte) (int, error) {
	n, err := m.text.Read(p)
	for _, mark := range []string{",", "[", "{", ": ", ":\n", "- ", "-\n", "? ", "?\n"} {
		m.values += bytes.Count(p[:n], []byte(mark))
	}
	if m.values > maxValues {
		return 0, errTooManyValues
	}
	return n, err
}

// parse visits the documents in a piece of the file, which starts after linesBefore lines.
func (p *yamlParser) parse(piece string, linesBefore int, visit func(*yaml.Node)) error {
	clear(p.sizes)
	source := &meteredReader{text: strings.NewReader(piece)}
	decoder := yaml.NewDecoder(source)
	for {
		var document yaml.Node
		source.values = 0
		switch err := decoder.Decode(&document); {
		case source.values > maxValues:
			return errTooManyValues
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return errors.New("not valid YAML: " + strings.TrimPrefix(err.Error(), "yaml: "))
		}
		if err := p.resolve(&document, linesBefore); err != nil {
			return err
		}
		root := document.Content[0]
		if root.Kind == yaml.ScalarNode && !isNull(root) {
			return fmt.Errorf("line %d: this is plain text, not a manifest", root.Line)
		}
		// A template that quotes its actions is valid YAML, but only roles and bindings can have such a name.
		name, kind := AsMapping(root).Child("metadata").Get("name"), AsMapping(root).Text("kind")
		if strings.Contains(scalarText(name), "{{") && kind != "" && !strings.Contains(kind, "Role") {
			return unrendered(name)
		}
		visit(root)
	}
}

// resolve puts each anchored node in the place of its aliases, and counts lines from the start of the file.
func (p *yamlParser) resolve(n *yaml.Node, linesBefore int) error {
	n.Line += linesBefore
	before := p.budget
	p.budget -= 1 + len(n.Value)/16
	for i, child := range n.Content {
		if err := p.resolve(child, linesBefore); err != nil {
			return err
		}
		if child.Kind == yaml.AliasNode {
			size, complete := p.sizes[child.Alias]
			if !complete {
				return fmt.Errorf("line %d: the alias *%s is inside its own anchor", child.Line, child.Value)
			}
			p.budget -= size
			if p.budget < 0 {
				return fmt.Errorf("line %d: aliases expand to far more than the file holds; write the repeated parts out", child.Line)
			}
			n.Content[i] = child.Alias
		}
		// "{{ x }}" is valid YAML: a mapping whose key is a mapping.
		if n.Kind == yaml.MappingNode && i%2 == 0 && child.Kind == yaml.MappingNode {
			return unrendered(child)
		}
	}
	if n.Anchor != "" {
		p.sizes[n] = before - p.budget
	}
	return nil
}
