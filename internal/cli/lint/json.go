package lint

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxJSONDepth = 1000

var errNotJSON = errors.New("not JSON")

// jsonParser builds YAML nodes from JSON. The YAML parser refuses some JSON:
// values one after another, as jq prints them, and surrogate pairs.
type jsonParser struct {
	text    string
	decoder *json.Decoder
	offset  int // the byte that at describes
	at      position
}

func parseJSON(text string) (values []*yaml.Node, err error) {
	if start := strings.TrimSpace(text); strings.IndexAny(start, "{[") != 0 || strings.HasPrefix(start, "{{") {
		return nil, errNotJSON
	}
	p := &jsonParser{text: text, decoder: json.NewDecoder(strings.NewReader(text)), at: position{1, 1}}
	p.decoder.UseNumber()
	for p.advance(); p.offset < len(text); p.advance() {
		value, err := p.value(0)
		if err != nil {
			return nil, fmt.Errorf("not valid JSON: line %d: %w", p.at.line, err)
		}
		values = append(values, value)
	}
	return values, nil
}

// advance moves to the start of the next token.
func (p *jsonParser) advance() {
	next := len(p.text) - len(strings.TrimLeft(p.text[p.decoder.InputOffset():], " \t\n,:"))
	for _, r := range p.text[p.offset:next] {
		p.at = p.at.after(r)
	}
	p.offset = next
}

func (p *jsonParser) value(depth int) (*yaml.Node, error) {
	if depth > maxJSONDepth {
		return nil, fmt.Errorf("nested more than %d deep", maxJSONDepth)
	}
	p.advance()
	token, err := p.decoder.Token()
	if err != nil {
		return nil, err
	}
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: p.at.line, Column: p.at.column}
	switch token := token.(type) {
	case json.Delim:
		n.Kind = yaml.SequenceNode
		if token == '{' {
			n.Kind = yaml.MappingNode
		}
		for p.decoder.More() {
			child, err := p.value(depth + 1)
			if err != nil {
				return nil, err
			}
			n.Content = append(n.Content, child)
		}
		p.advance()
		_, err = p.decoder.Token()
	case string:
		n.Tag, n.Style, n.Value = "!!str", yaml.DoubleQuotedStyle, token
	case nil:
		n.Tag = "!!null"
	default:
		n.Value = fmt.Sprint(token)
	}
	return n, err
}
