package lint_test

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	encodings "golang.org/x/text/encoding/unicode"

	"ready.io/readygate/internal/cli/lint"
	"ready.io/readygate/internal/manifest"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := func(text string, order encodings.Endianness) string {
		encoded, err := encodings.UTF16(order, encodings.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		return encoded
	}
	for _, name := range []string{"clean.yaml", "mistakes.yaml", "cycle.yaml"} {
		text := fixture(t, name)
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		for variant, saved := range map[string]string{
			"CRLF":            crlf,
			"CR":              strings.ReplaceAll(text, "\n", "\r"),
			"mark":            "\uFEFF" + crlf,
			"marks of a cat":  strings.ReplaceAll(crlf, "---\r\n", "---\r\n\uFEFF"),
			"UTF-16LE":        utf16(crlf, encodings.LittleEndian),
			"UTF-16BE":        utf16(text, encodings.BigEndian),
			"empty documents": text + "---\n---\n# nothing\n---\nnull\n...\n",
			"comments":        strings.ReplaceAll(text, "metadata:\n", "metadata: # about it\n"),
			"no last newline": strings.TrimSpace(text),
		} {
			assert.Equal(t, mustRun(t, text), mustRun(t, saved), "%s: %s", name, variant)
		}
	}
}

func TestUnreadableInput(t *testing.T) {
	bomb := "a0: &a0 {k: v}\n"
	mergeBomb := bomb
	for i := 1; i < 80; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i, i-1)
		mergeBomb += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i, i-1)
	}
	for name, c := range map[string]struct{ text, want string }{
		"broken YAML":      {"a: b\n\tc: d\n", "<stdin>: not valid YAML: line 2"},
		"broken JSON":      {"{\n\"a\": [1}\n", "not valid JSON: line 2"},
		"cut JSON":         {`{"a": [`, "not valid JSON"},
		"nothing":          {"", "did the command before the pipe fail?"},
		"tab":              {"a:\n\tb: c\n", "not valid YAML: line 2"},
		"no-break space":   {"a:\u00a0b\nc: d\n", "not valid YAML: line 2"},
		"fence":            {"```yaml\na: b\n```\n", "not valid YAML: found character that cannot start any token"},
		"JSON comment":     {"// why\n{\n\"a\": 1\n}", "not valid YAML: line 3"},
		"prose":            {"hello there", "not a manifest"},
		"binary":           {"a: b\n\x00\xff", "invalid UTF-8"},
		"alias bomb":       {bomb, "aliases expand"},
		"merge bomb":       {mergeBomb, "aliases expand"},
		"alias loop":       {"a: &a [*a]", "inside its own anchor"},
		"deep":             {strings.Repeat("[", 100_000), "exceeded max depth"},
		"too large":        {strings.Repeat("#", manifest.MaxSize+1), "limit of 32 MiB"},
		"Helm value":       {"kind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n", "line 3 looks like an unrendered Helm template: render it first, as in: helm template CHART | kubectl ready lint -"},
		"Helm in quotes":   {"kind: Pod\nmetadata:\n  name: '{{ .Release.Name }}'\n", "line 3 looks like an unrendered Helm template"},
		"Helm conditional": {"{{- if .Values.on }}\nkind: Pod\n{{- end }}\n", "not valid YAML"},
	} {
		_, err := run(c.text)
		assert.ErrorContains(t, err, c.want, name)
	}
}

func TestFolders(t *testing.T) {
	folder := t.TempDir()
	documents := strings.Split(fixture(t, "cycle.yaml"), "---\n")
	for name, text := range map[string]string{
		"a.yaml": documents[0], "deep/er/b.YML": documents[1], "c.yml": documents[2],
		"README.md": "{", ".git/d.yaml": "{", "empty/notes.txt": "",
	} {
		path := filepath.Join(folder, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(folder, link))

	for _, root := range []string{folder, link} {
		report, err := lint.Run(context.Background(), []string{root, filepath.Join(root, "a.yaml")}, nil, "shop")
		require.NoError(t, err)
		require.Equal(t, 3, report.Files)
		require.Equal(t, []string{"11:28 error DependencyCycle Deployment/web"}, summary(report))
		require.Equal(t, filepath.Join(root, "a.yaml"), report.Findings[0].File)
	}

	_, err := lint.Run(context.Background(), []string{filepath.Join(folder, "empty")}, nil, "")
	require.ErrorContains(t, err, "no .yaml, .yml or .json file")
	_, err = lint.Run(context.Background(), []string{filepath.Join(folder, "miss\x1bing.yaml")}, nil, "")
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.NotContains(t, err.Error(), "\x1b")
}

func requireSane(t *testing.T, text string) {
	report, err := run(text)
	if err != nil {
		require.False(t, strings.ContainsFunc(err.Error(), unicode.IsControl), "%q", text)
	}
	for _, f := range report.Findings {
		require.True(t, f.Line > 0 && f.Column > 0, "%+v in %q", f, text)
		require.False(t, strings.ContainsFunc(f.Object+f.Message, unicode.IsControl), "%q", text)
	}
}

func seeds(t testing.TB) []string {
	return []string{
		fixture(t, "clean.yaml"), fixture(t, "mistakes.yaml"), fixture(t, "cycle.yaml"),
		`{"kind":"Pod","metadata":{"name":"\u001b","annotations":{"ready.io/requires":"crd:a\n\ud83d\ude00","ready.io/timeout":1}}}`,
	}
}

func TestDamagedManifests(t *testing.T) {
	pieces := []string{"", "\n", " ", "\"", "'", "\\", "&a ", "*a", "<<: ", "|", ">", "{", "]", "- ", "\x1b", "\u2028", "é", "!!binary ", "? "}
	texts := seeds(t)
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		text := texts[r.IntN(len(texts))]
		for range 1 + r.IntN(3) {
			at := r.IntN(len(text))
			text = text[:at] + pieces[r.IntN(len(pieces))] + text[min(at+r.IntN(3), len(text)):]
		}
		requireSane(t, text)
	}
}

func FuzzRun(f *testing.F) {
	for _, text := range seeds(f) {
		f.Add(text)
	}
	f.Fuzz(requireSane)
}
