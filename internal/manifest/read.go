package manifest

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxValues bounds the memory of what is parsed in one go. No object that the API server accepts comes near it.
const maxValues = 1_000_000

var errTooManyValues = errors.New("one document holds more than a million values; " +
	"make each object a document of its own, or write the List as kubectl does, in JSON or with a \"- \" before each item")

// Read calls visit for each document of a YAML or JSON file, or for each item if the document is a List. These need not
// be objects. The nodes have their lines and columns in the file, and no aliases. Errors do not name the file.
func Read(file string, stdin io.Reader, visit func(*yaml.Node)) error {
	text, err := readText(file, stdin)
	if err != nil {
		return err
	}
	// Nodes take some thirty times the memory of their text, so Lists are parsed an item at a time.
	read, isJSON := readYAMLInPieces, strings.IndexAny(strings.TrimSpace(text), "{[") == 0
	if isJSON {
		read = readJSON
	}
	visited := 0
	firstErr := read(text, func(n *yaml.Node) {
		visited++
		visit(n)
	})
	if firstErr == nil || errors.Is(firstErr, errTooManyValues) {
		return firstErr
	}
	// Flow-style YAML can begin like JSON, and an alias can lead from one piece to another.
	// So the whole text as YAML has the last word, from where the first reading stopped.
	err = newYAMLParser(text).parse(text, 0, func(root *yaml.Node) {
		flatten(root, func(n *yaml.Node) {
			visited--
			if visited < 0 {
				visit(n)
			}
		})
	})
	if errors.Is(err, errTooManyValues) && !isJSON {
		return fmt.Errorf("%w; the file has an alias from one item to another, or is not valid YAML", err)
	}
	if err != nil && isJSON {
		return fmt.Errorf("%w; %w", firstErr, err)
	}
	return err
}

// flatten visits n, or its items if it is a List.
func flatten(n *yaml.Node, visit func(*yaml.Node)) {
	m := AsMapping(n)
	switch kind := m.Text("kind"); {
	case strings.HasSuffix(kind, "List") && m.HasList("items"):
		for _, item := range m.Get("items").Content {
			flatten(withType(item, m.Text("apiVersion"), kind), visit)
		}
	case kind == "List" && isNull(m.Get("items")), isNull(n): // an empty List or document
	default:
		visit(n)
	}
}

// withType gives an item the type that its List implies: the API leaves it out of the items of, say, a PodList.
func withType(item *yaml.Node, apiVersion, listKind string) *yaml.Node {
	if item.Kind != yaml.MappingNode {
		return item
	}
	var implied []*yaml.Node
	for _, field := range [][2]string{{"apiVersion", apiVersion}, {"kind", strings.TrimSuffix(listKind, "List")}} {
		if AsMapping(item).Get(field[0]) == nil {
			implied = append(implied, &yaml.Node{Kind: yaml.ScalarNode, Value: field[0]}, &yaml.Node{Kind: yaml.ScalarNode, Value: field[1]})
		}
	}
	typed := *item
	typed.Content = slices.Concat(implied, item.Content)
	return &typed
}
