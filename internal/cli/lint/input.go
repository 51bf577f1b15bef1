package lint

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxInput is the size in bytes of the largest file or standard input that is read.
const MaxInput = 32 << 20

const stdinPath = "-"

var errTooLarge = fmt.Errorf("larger than the limit of %d MiB; split it into several files", MaxInput>>20)

func displayName(path string) string {
	if path == stdinPath {
		return "<stdin>"
	}
	return path
}

// expand replaces each folder with the manifests under it, and names no file twice.
func expand(paths []string) ([]string, error) {
	var files []string
	for _, path := range paths {
		if path == stdinPath {
			files = append(files, path)
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, withoutPath(err))
		}
		if !info.IsDir() {
			files = append(files, path)
			continue
		}
		found, err := manifestsUnder(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		files = append(files, found...)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(files, func(file string) bool {
		repeated := seen[filepath.Clean(file)]
		seen[filepath.Clean(file)] = true
		return repeated
	}), nil
}

func manifestsUnder(folder string) (files []string, err error) {
	// The separator makes WalkDir enter a folder that is a symbolic link.
	root := folder + string(filepath.Separator)
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		hidden := strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"
		if hidden && entry.IsDir() {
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
		return nil, errors.New("no .yaml, .yml or .json file in this folder")
	}
	return files, err
}

func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}

func read(path string, stdin io.Reader) (string, error) {
	from := stdin
	if path != stdinPath {
		file, err := os.Open(path)
		if err != nil {
			return "", withoutPath(err)
		}
		defer func() { _ = file.Close() }()
		from = file
	}
	data, err := io.ReadAll(io.LimitReader(from, MaxInput+1))
	if err != nil {
		return "", withoutPath(err)
	}
	if len(data) > MaxInput {
		return "", errTooLarge
	}
	// Passing this would hide that the start of a pipeline failed.
	if path == stdinPath && len(data) == 0 {
		return "", errors.New("nothing to read; did the command before the pipe fail?")
	}
	return decodeText(data)
}

// Concatenating files leaves byte-order marks at the start of later lines too.
var lineEnds = strings.NewReplacer("\r\n\uFEFF", "\n", "\n\uFEFF", "\n", "\r\n", "\n", "\r", "\n")

// decodeText returns UTF-8 with plain line ends and no byte-order mark.
func decodeText(data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", fmt.Errorf("decoding the text: %w", err)
	}
	line := 0
	for text := range bytes.Lines(data) {
		line++
		if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
			return "", fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", line)
		}
	}
	return lineEnds.Replace(string(data)), nil
}
