package manifest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// Source is what kubectl's -f or -k takes.
type Source struct {
	Path                 string // a file, a folder, a URL or Stdin
	Recursive, Kustomize bool
}

// Objects reads the source, as the package's Objects does.
func (s Source) Objects(ctx context.Context, stdin io.Reader) ([]Object, error) {
	switch {
	case s.Kustomize:
		return kustomize(s.Path)
	case strings.HasPrefix(s.Path, "http://"), strings.HasPrefix(s.Path, "https://"):
		return download(ctx, s.Path)
	}
	return objectsAt(s.Path, s.Recursive, stdin)
}

func kustomize(folder string) ([]Object, error) {
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), folder)
	if err != nil {
		return nil, err
	}
	text, err := built.AsYaml()
	if err != nil {
		return nil, err
	}
	return objectsOfText(bytes.NewReader(text))
}

func download(ctx context.Context, url string) ([]Object, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answers %s", response.Status)
	}
	return objectsOfText(response.Body)
}

// objectsOfText adds a line end, so that empty text is not blamed on a pipe.
func objectsOfText(text io.Reader) ([]Object, error) {
	return Objects(Stdin, io.MultiReader(text, strings.NewReader("\n")))
}
