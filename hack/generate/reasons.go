package main

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/token"
	"io/fs"
	"strings"
)

const reasonsFile = "internal/format/reasons/reasons.go"

// declaringFiles hold the reasons: each documented block of string constants is a section of the page.
var declaringFiles = []string{"internal/podstate/condition.go", reasonsFile}

const reasonsHead = `<!-- Generated from internal/format/reasons and internal/podstate by "make generate". -->

# Reasons

A reason is the word in brackets, as in ` + "`ConfigMap shop/settings does not exist [NotFound]`" + `. Read the hint below the
message first, because it often has the exact command.
`

type section struct {
	// comment has the heading as its first paragraph.
	comment string
	reasons []reason
}

type reason struct{ constant, word, meaning string }

// renderReasons fails if the code shows a reason that the page would lack, or the page has one that the code never shows.
func renderReasons(root fs.FS) ([]byte, error) {
	code, err := parseProduct(root)
	if err != nil {
		return nil, err
	}
	var sections []section
	for _, path := range declaringFiles {
		declared, err := declaredIn(code.files[path])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		sections = append(sections, declared...)
	}
	if err := code.showsExactly(sections); err != nil {
		return nil, err
	}

	page := bytes.NewBufferString(reasonsHead)
	for _, s := range sections {
		fmt.Fprintf(page, "\n## %s\n", s.comment)
		for _, r := range s.reasons {
			fmt.Fprintf(page, "- `%s`: %s\n", r.word, r.meaning)
		}
	}
	return page.Bytes(), nil
}

func declaredIn(file *ast.File) ([]section, error) {
	if file == nil {
		return nil, fs.ErrNotExist
	}
	var sections []section
	for _, declaration := range file.Decls {
		block, ok := declaration.(*ast.GenDecl)
		if !ok || block.Tok != token.CONST {
			continue
		}
		s := section{comment: block.Doc.Text()}
		for _, spec := range block.Specs {
			constant := spec.(*ast.ValueSpec)
			word := wordOf(constant.Values, 0)
			if word == "" {
				continue
			}
			meaning := strings.Join(strings.Fields(constant.Doc.Text()), " ")
			if meaning == "" || s.comment == "" {
				return nil, fmt.Errorf("%s needs a comment that says what it means and what to do, in a block with a heading", word)
			}
			s.reasons = append(s.reasons, reason{constant.Names[0].Name, word, meaning})
		}
		if len(s.reasons) > 0 {
			sections = append(sections, s)
		}
	}
	return sections, nil
}
