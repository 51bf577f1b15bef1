package docs

import (
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/hack/tools"
)

// pages has every Markdown file of the checkout, by its path from the root.
func pages(t *testing.T) map[string]Page {
	all := map[string]Page{}
	require.NoError(t, fs.WalkDir(os.DirFS(tools.Root()), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains([]string{".git", ".cluster", "bin", "dist"}, path) && entry.IsDir():
			return fs.SkipDir
		case filepath.Ext(path) == ".md":
			all[path], err = Read(filepath.Join(tools.Root(), path))
		}
		return err
	}))
	require.Contains(t, all, "docs/tutorial.md")
	return all
}

// Links to other sites are not followed, so that the test needs no network.
func TestEveryLinkAndAnchorResolves(t *testing.T) {
	all := pages(t)
	for path, page := range all {
		for _, link := range page.Links {
			parsed, err := url.Parse(link)
			if !assert.NoError(t, err, path) || parsed.IsAbs() {
				continue
			}
			target := path
			if parsed.Path != "" {
				target = filepath.Join(filepath.Dir(path), parsed.Path)
			}
			_, err = fs.Stat(os.DirFS(tools.Root()), target)
			if assert.NoError(t, err, "%s links to %s", path, link) && parsed.Fragment != "" {
				assert.Contains(t, all[target].Anchors, parsed.Fragment, "%s links to %s", path, link)
			}
		}
	}
}

func TestTheReadmeLinksToEveryPage(t *testing.T) {
	all := pages(t)
	for path := range all {
		if strings.HasPrefix(path, "docs/") {
			assert.Contains(t, all["README.md"].Links, path)
		}
	}
}
