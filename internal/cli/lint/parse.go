package lint

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	renderFirst = "render it first, as in: helm template CHART | kubectl ready lint -"
	unrendered  = "looks like an unrendered Helm template: " + renderFirst
)

// eachDocument parses a YAML or JSON stream. Whatever visit is given is safe to
// walk through its aliases.
func eachDocument(text string, visit func(*yaml.Node)) error {
	values, jsonErr := parseJSON(text)
	if jsonErr == nil {
		for _, value := range values {
			visit(value)
		}
		return nil
	}
	// Flow-style YAML can begin like JSON, so YAML has the last word.
	guard := expansionGuard{limit: 100_000 + len(text), weights: map[*yaml.Node]int{}}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return syntaxError(text, err, jsonErr)
		}
		for _, root := range document.Content {
			if root.Kind == yaml.ScalarNode && root.ShortTag() != "!!null" {
				return fmt.Errorf("line %d: this is plain text, not a manifest", root.Line)
			}
			if err := guard.admit(root); err != nil {
				return err
			}
			visit(root)
		}
	}
}

// likelyCauses explain syntax errors that the parser's own words do not.
var likelyCauses = []struct {
	sign *regexp.Regexp
	says string
}{
	{regexp.MustCompile(`\{\{-?\s*(\.|\$|/\*|(if|with|range|define|include|template|toYaml|tpl|required|default|printf)\b)`), unrendered},
	{regexp.MustCompile("(?m)^```"), "is a Markdown code fence: remove it"},
	{regexp.MustCompile(`(?m)(^ *|:)\x{A0}`), "has a no-break space: type an ordinary one"},
	{regexp.MustCompile(`(?m)^[ \t]*//`), "is a // comment, which neither JSON nor YAML has: remove it"},
	{regexp.MustCompile(`(?m)^ *\t+ *[\w-]`), "is indented with a tab: use spaces"},
}

func syntaxError(text string, yamlErr, jsonErr error) error {
	problem := "not valid YAML: " + strings.TrimPrefix(yamlErr.Error(), "yaml: ")
	if !errors.Is(jsonErr, errNotJSON) {
		problem = jsonErr.Error()
	}
	for _, cause := range likelyCauses {
		if at := cause.sign.FindStringIndex(text); at != nil {
			return fmt.Errorf("%s; line %d %s", problem, 1+strings.Count(text[:at[1]], "\n"), cause.says)
		}
	}
	return errors.New(problem)
}

// expansionGuard weighs documents as they would be with every alias written
// out, without writing any out.
type expansionGuard struct {
	limit, used int
	weights     map[*yaml.Node]int // of anchored nodes that have been weighed to their end
}

func (g *expansionGuard) admit(root *yaml.Node) error {
	weight, err := g.weigh(root)
	g.used += weight
	return err
}

func (g *expansionGuard) weigh(n *yaml.Node) (int, error) {
	if n.Kind == yaml.AliasNode {
		weight, complete := g.weights[n.Alias]
		if !complete {
			return 0, fmt.Errorf("line %d: the alias *%s is inside its own anchor", n.Line, n.Value)
		}
		return weight, nil
	}
	weight := 1 + len(n.Value)/16
	for i, child := range n.Content {
		// "{{ x }}" is valid YAML: a mapping whose key is a mapping.
		if n.Kind == yaml.MappingNode && i%2 == 0 && child.Kind == yaml.MappingNode {
			return 0, fmt.Errorf("line %d %s", child.Line, unrendered)
		}
		childWeight, err := g.weigh(child)
		if err != nil {
			return 0, err
		}
		if weight += childWeight; g.used+weight > g.limit {
			return 0, fmt.Errorf("line %d: aliases expand to far more than the file holds; write the repeated parts out", child.Line)
		}
	}
	if n.Anchor != "" {
		g.weights[n] = weight
	}
	return weight, nil
}
