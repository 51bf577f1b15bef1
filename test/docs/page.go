// Package docs reads the project's Markdown, so that tests can check what it links to and run what it shows.
package docs

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// Page is what a Markdown file holds besides its prose.
type Page struct {
	// Links are the destinations of links and images.
	Links []string
	// Anchors are the names that GitHub gives the headings.
	Anchors []string
	Blocks  []Block
	// Spans are the pieces of code inside sentences and tables.
	Spans []string
}

// Block is a fenced block of code.
type Block struct {
	Language string
	Text     string
}

// Read parses a file as GitHub does.
func Read(path string) (Page, error) {
	source, err := os.ReadFile(path)
	if err != nil {
		return Page{}, err
	}
	var page Page
	root := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	err = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			page.add(node, source)
		}
		return ast.WalkContinue, nil
	})
	return page, err
}

func (p *Page) add(node ast.Node, source []byte) {
	switch node := node.(type) {
	case *ast.Link:
		p.Links = append(p.Links, string(node.Destination))
	case *ast.Image:
		p.Links = append(p.Links, string(node.Destination))
	case *ast.Heading:
		p.addAnchor(plainText(node, source))
	case *ast.FencedCodeBlock:
		p.Blocks = append(p.Blocks, Block{Language: string(node.Language(source)), Text: string(node.Lines().Value(source))})
	case *ast.CodeSpan:
		p.Spans = append(p.Spans, plainText(node, source))
	}
}

func (p *Page) addAnchor(heading string) {
	name := strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		default:
			return -1
		}
	}, heading)
	anchor := name
	for repeat := 1; slices.Contains(p.Anchors, anchor); repeat++ {
		anchor = fmt.Sprintf("%s-%d", name, repeat)
	}
	p.Anchors = append(p.Anchors, anchor)
}

func plainText(node ast.Node, source []byte) string {
	if leaf, ok := node.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	var all strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all.WriteString(plainText(child, source))
	}
	return all.String()
}
