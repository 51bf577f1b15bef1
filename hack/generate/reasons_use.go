package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// product is the code that users run, by path.
type product struct {
	positions *token.FileSet
	files     map[string]*ast.File
}

func parseProduct(root fs.FS) (product, error) {
	code := product{token.NewFileSet(), map[string]*ast.File{}}
	parse := func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(root, path)
		if err != nil {
			return err
		}
		code.files[path], err = parser.ParseFile(code.positions, path, source, parser.ParseComments|parser.SkipObjectResolution)
		return err
	}
	return code, errors.Join(fs.WalkDir(root, "internal", parse), fs.WalkDir(root, "pkg", parse))
}

func (p product) inspect(visit func(ast.Node)) {
	for _, file := range p.files {
		for node := range ast.Preorder(file) {
			visit(node)
		}
	}
}

func (p product) showsExactly(sections []section) error {
	spelt, used := p.speltReasons(), map[string]bool{}
	p.inspect(func(node ast.Node) {
		if selector, ok := node.(*ast.SelectorExpr); ok && nameOf(selector.X) == "reasons" {
			used[selector.Sel.Name] = true
		}
	})

	var problems []error
	undeclared := maps.Clone(spelt)
	for _, s := range sections {
		for _, r := range s.reasons {
			delete(undeclared, r.word)
			if !spelt[r.word].IsValid() && !used[r.constant] {
				problems = append(problems, fmt.Errorf("nothing gives the reason %s; remove its constant", r.word))
			}
		}
	}
	for _, word := range slices.Sorted(maps.Keys(undeclared)) {
		problems = append(problems, fmt.Errorf("%s: the reason %s is not explained; add it to %s, and use that constant",
			p.positions.Position(undeclared[word]), word, reasonsFile))
	}
	return errors.Join(problems...)
}

// speltReasons finds the words that are written out for a parameter, field, variable or constant that is named as a reason.
func (p product) speltReasons() map[string]token.Pos {
	parameters, found := p.reasonParameters(), map[string]token.Pos{}
	note := func(values []ast.Expr, i int) {
		if word := wordOf(values, i); word != "" {
			found[word] = values[i].Pos()
		}
	}
	p.inspect(func(node ast.Node) {
		if call, ok := node.(*ast.CallExpr); ok {
			for _, i := range parameters[nameOf(call.Fun)] {
				note(call.Args, i)
			}
		}
		names, values := bindings(node)
		for i, name := range names {
			if namesReason(name) {
				note(values, i)
			}
		}
	})
	return found
}

// reasonParameters gives, for a function's name, the positions at which it takes a reason.
func (p product) reasonParameters() map[string][]int {
	parameters := map[string][]int{}
	note := func(function string, signature *ast.FuncType) {
		position := 0
		for _, field := range signature.Params.List {
			for _, name := range field.Names {
				if namesReason(name.Name) {
					parameters[function] = append(parameters[function], position)
				}
				position++
			}
		}
	}
	p.inspect(func(node ast.Node) {
		if function, ok := node.(*ast.FuncDecl); ok {
			note(function.Name.Name, function.Type)
		}
		names, values := bindings(node)
		for i, value := range values {
			if closure, ok := value.(*ast.FuncLit); ok {
				note(names[i], closure.Type)
			}
		}
	})
	return parameters
}

// bindings returns the names to which a node gives values.
func bindings(node ast.Node) (names []string, values []ast.Expr) {
	switch n := node.(type) {
	case *ast.KeyValueExpr:
		return []string{nameOf(n.Key)}, []ast.Expr{n.Value}
	case *ast.AssignStmt:
		for _, left := range n.Lhs {
			names = append(names, nameOf(left))
		}
		return names, n.Rhs
	case *ast.ValueSpec:
		for _, name := range n.Names {
			names = append(names, name.Name)
		}
		return names, n.Values
	}
	return nil, nil
}

func nameOf(expression ast.Expr) string {
	switch e := expression.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	}
	return ""
}

func namesReason(name string) bool { return strings.Contains(strings.ToLower(name), "reason") }

var quotedWord = regexp.MustCompile(`^"[A-Z][A-Za-z0-9]*"$`)

// wordOf returns values[i] if that is a CamelCase word in quotes.
func wordOf(values []ast.Expr, i int) string {
	if i >= len(values) {
		return ""
	}
	literal, ok := values[i].(*ast.BasicLit)
	if !ok || !quotedWord.MatchString(literal.Value) {
		return ""
	}
	return strings.Trim(literal.Value, `"`)
}
