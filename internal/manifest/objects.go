package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Object is one manifest, as JSON, with the few fields that address it.
type Object struct {
	metav1.TypeMeta
	Metadata struct{ Name, GenerateName, Namespace string }
	File     string `json:"-"`
	JSON     []byte `json:"-"`
}

func (o Object) String() string {
	return o.Kind + " " + cmp.Or(o.Metadata.Name, o.Metadata.GenerateName+"*")
}

// Objects reads a file, a folder or Stdin that holds Kubernetes objects and nothing else. Errors do not repeat path.
func Objects(path string, stdin io.Reader) ([]Object, error) { return objectsAt(path, true, stdin) }

func objectsAt(path string, recursive bool, stdin io.Reader) (objects []Object, _ error) {
	files, err := filesAt(path, recursive)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		var invalid error
		err := Read(file, stdin, func(n *yaml.Node) {
			o, err := toObject(n, file)
			objects, invalid = append(objects, o), cmp.Or(invalid, err)
		})
		err = cmp.Or(err, invalid)
		if err != nil && file != path {
			return nil, fmt.Errorf("%s: %w", file, err)
		} else if err != nil {
			return nil, err
		}
	}
	if len(objects) == 0 {
		return nil, errors.New("the input holds no object")
	}
	return objects, nil
}

func toObject(n *yaml.Node, file string) (o Object, err error) {
	o.File = file
	o.JSON, err = json.Marshal(plainValue(n))
	if err != nil {
		return o, fmt.Errorf("line %d: %w", n.Line, err)
	}
	if json.Unmarshal(o.JSON, &o) != nil {
		return o, fmt.Errorf("line %d: not a Kubernetes object: it needs apiVersion, kind and metadata.name, as strings", n.Line)
	}
	if version, err := schema.ParseGroupVersion(o.APIVersion); err != nil || version.Version == "" || o.Kind == "" {
		return o, fmt.Errorf("line %d: an object needs a kind and an apiVersion, such as v1 or apps/v1", n.Line)
	}
	if strings.HasPrefix(o.APIVersion, "kustomize.config.k8s.io/") {
		return o, errors.New("this is a kustomization; name its folder with -k")
	}
	if o.Metadata.Name == "" && o.Metadata.GenerateName == "" {
		return o, fmt.Errorf("line %d: a %s has no metadata.name", n.Line, o.Kind)
	}
	return o, nil
}
