package manifest

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The YAML library cannot stream a sequence, so a List's items are found by their indentation.
var (
	itemsStart = regexp.MustCompile(`\nitems:\n( *- )`)
	itemsEnd   = regexp.MustCompile(`\n([^-\s#]|--)`)
)

// readYAMLInPieces parses each document, and each item of a List, by itself. A cut in the wrong
// place, such as in a quoted string, gives an error.
func readYAMLInPieces(text string, visit func(*yaml.Node)) error {
	p := newYAMLParser(text)
	return eachPiece(text, "---\n", 0, func(document string, linesBefore int) error {
		list, head, items, dash := p.cutItems(document)
		if list == nil {
			return p.parse(document, linesBefore, func(root *yaml.Node) { flatten(root, visit) })
		}
		return eachPiece(items, dash, linesBefore+strings.Count(head, "\n"), func(item string, linesBefore int) error {
			return p.parse(item, linesBefore, func(sequence *yaml.Node) {
				for _, n := range sequence.Content {
					flatten(withType(n, list.Text("apiVersion"), list.Text("kind")), visit)
				}
			})
		})
	})
}

// cutItems returns a List's other fields, the text before its items, their text, and what starts each.
// list is nil for any other document.
func (p *yamlParser) cutItems(document string) (list Mapping, head, items, dash string) {
	at := itemsStart.FindStringSubmatchIndex(document)
	if at == nil {
		return nil, "", "", ""
	}
	head, dash, items = document[:at[2]], document[at[2]:at[3]], document[at[2]:]
	end, roots := len(items), 0
	if next := itemsEnd.FindStringIndex(items); next != nil {
		end = next[0] + 1
	}
	err := p.parse(head+items[end:], 0, func(root *yaml.Node) { list, roots = AsMapping(root), roots+1 })
	e, found := list.Find("items")
	if err != nil || roots != 1 || !found || e.Key.Line != strings.Count(head, "\n") || !strings.HasSuffix(list.Text("kind"), "List") {
		return nil, "", "", ""
	}
	return list, head, items[:end], dash
}

// eachPiece cuts text before every line that starts with prefix.
func eachPiece(text, prefix string, linesBefore int, do func(piece string, linesBefore int) error) error {
	for text != "" {
		end := len(text)
		if i := strings.Index(text, "\n"+prefix); i >= 0 {
			end = i + 1
		}
		if err := do(text[:end], linesBefore); err != nil {
			return err
		}
		text, linesBefore = text[end:], linesBefore+strings.Count(text[:end], "\n")
	}
	return nil
}
