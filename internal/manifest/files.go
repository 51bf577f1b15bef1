// Package manifest reads Kubernetes manifests from files, folders and standard input.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// Stdin is the path that stands for standard input.
	Stdin = "-"
	// MaxSize is the most text, in bytes, that one file may hold.
	MaxSize = 32 << 20
)

// Files returns the manifests under a folder, at any depth. Any other path is returned as it is, for Read to judge.
func Files(path string) ([]string, error) { return filesAt(path, true) }

func filesAt(path string, recursive bool) (files []string, err error) {
	if info, err := os.Stat(path); path == Stdin || err != nil || !info.IsDir() {
		return []string{path}, nil //nolint:nilerr // Read reports a missing file
	}
	// The separator makes WalkDir enter a folder that is a symbolic link.
	root := path + string(filepath.Separator)
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		hidden := strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"
		if (hidden || !recursive) && entry.IsDir() {
			return fs.SkipDir
		}
		if hidden || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) {
			return nil
		}
		// Opening a pipe would block.
		info, err := os.Stat(path)
		if err == nil && info.Mode().IsRegular() {
			files = append(files, path)
		}
		return err
	})
	if err == nil && len(files) == 0 {
		return nil, errors.New("no .yaml, .yml or .json file in this folder" + map[bool]string{false: "; -R would read those below it"}[recursive])
	}
	return files, err
}

// readText returns UTF-8 with plain line ends and no byte-order mark.
func readText(file string, source io.Reader) (string, error) {
	if file != Stdin || source == nil {
		opened, err := os.Open(file)
		if err != nil {
			return "", fmt.Errorf("cannot read the file: %w", errors.Unwrap(err)) // the caller names it
		}
		defer opened.Close()
		source = opened
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(encoding.UTF8Validator)), MaxSize+1))
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot read the file: %w", err)
	case len(data) > MaxSize:
		return "", fmt.Errorf("larger than the limit of %d MiB; split it into several files", MaxSize>>20)
	case len(data) == 0 && file == Stdin:
		return "", errors.New("the input holds no object; did the command before the pipe fail?")
	}
	text := string(data)
	// Concatenating files leaves byte-order marks at the start of later lines too.
	for _, lineEnd := range []string{"\r\n", "\r", "\n\uFEFF"} {
		text = strings.ReplaceAll(text, lineEnd, "\n")
	}
	return text, nil
}
