package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// readJSON exists because the YAML parser refuses some JSON: values one after another, as jq prints them, and some escapes.
func readJSON(text string, visit func(*yaml.Node)) error {
	p := &jsonParser{text: text, decoder: json.NewDecoder(strings.NewReader(text)), line: 1, column: 1}
	p.decoder.UseNumber()
	for {
		// A look ahead checks the value, and finds a List's kind, which kubectl prints after the items.
		var meta metav1.TypeMeta
		start := p.decoder.InputOffset()
		err := json.NewDecoder(strings.NewReader(text[start:])).Decode(&meta)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return fmt.Errorf("not valid JSON: line %d: %w", 1+strings.Count(text[:start+syntax.Offset-1], "\n"), err)
		}
		var eachItem func(*yaml.Node)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			return fmt.Errorf("not valid JSON: %w", err)
		case strings.HasSuffix(meta.Kind, "List"):
			eachItem = func(item *yaml.Node) { flatten(withType(item, meta.APIVersion, meta.Kind), visit) }
		}
		p.values = 0
		root := p.value(eachItem)
		if p.values > maxValues {
			return errTooManyValues
		}
		flatten(root, visit)
	}
}

// jsonParser builds YAML nodes from valid JSON.
type jsonParser struct {
	text                 string
	decoder              *json.Decoder
	offset, line, column int // of the last token
	values               int // in memory; reading stops beyond maxValues
}

// rest returns the text from the next token on.
func (p *jsonParser) rest() string {
	return strings.TrimLeft(p.text[p.decoder.InputOffset():], " \t\n,:")
}

// value reads the next value. If eachItem is set, it is given the elements of the value's "items", which is left empty.
func (p *jsonParser) value(eachItem func(*yaml.Node)) *yaml.Node {
	start := len(p.text) - len(p.rest())
	for _, r := range p.text[p.offset:start] {
		p.column++
		if r == '\n' {
			p.line, p.column = p.line+1, 1
		}
	}
	p.offset = start
	p.values++
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line, Column: p.column}
	token, _ := p.decoder.Token()
	switch token {
	case json.Delim('{'):
		n.Kind = yaml.MappingNode
		for p.decoder.More() && p.values <= maxValues {
			if key := p.value(nil); key.Value == "items" && strings.HasPrefix(p.rest(), "[") {
				n.Content = append(n.Content, key, p.value(eachItem))
			} else {
				n.Content = append(n.Content, key, p.value(nil))
			}
		}
	case json.Delim('['):
		n.Kind = yaml.SequenceNode
		for p.decoder.More() && p.values <= maxValues {
			before := p.values
			if item := p.value(nil); eachItem != nil && p.values <= maxValues {
				eachItem(item)
				p.values = before
			} else {
				n.Content = append(n.Content, item)
			}
		}
	case nil:
		return n
	default:
		if _, isString := token.(string); isString {
			n.Style = yaml.DoubleQuotedStyle
		}
		n.Value = fmt.Sprint(token)
		return n
	}
	_, _ = p.decoder.Token() // the closing bracket
	return n
}
