package wait

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
)

const maxManifestBytes = 16 << 20

// object is one manifest, as JSON, with the few fields that address it.
type object struct {
	metav1.TypeMeta
	Metadata struct{ Name, GenerateName, Namespace string }
	body     json.RawMessage
}

func (o object) String() string {
	if o.Metadata.Name == "" {
		return o.Kind + " " + o.Metadata.GenerateName + "*"
	}
	return o.Kind + " " + o.Metadata.Name
}

func readManifest(file string, stdin io.Reader) ([]object, error) {
	source := stdin
	if file != "-" || stdin == nil {
		opened, err := os.Open(file)
		if err != nil {
			return nil, unreadable(err)
		}
		defer opened.Close()
		source = opened
	}
	// Editors and PowerShell write byte-order marks, and UTF-16.
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), maxManifestBytes+1))
	if err != nil {
		return nil, unreadable(err)
	}
	if len(text) > maxManifestBytes {
		return nil, fmt.Errorf("the file is larger than %d MiB; one small object is enough to try a webhook", maxManifestBytes>>20)
	}
	return parseManifest(text)
}

func unreadable(err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return fmt.Errorf("cannot read the file: %w", err)
}

func parseManifest(text []byte) ([]object, error) {
	var objects []object
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096)
	for number := 1; ; number++ {
		var document json.RawMessage
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			objects, err = appendObjects(objects, document, metav1.TypeMeta{})
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %s", number, strings.TrimPrefix(err.Error(), "error converting YAML to JSON: "))
		}
	}
	if len(objects) == 0 {
		return nil, errors.New("the file holds no object")
	}
	return objects, nil
}

// appendObjects flattens Lists. The items of a typed one, such as a PodList, may leave their type implied.
func appendObjects(objects []object, document json.RawMessage, implied metav1.TypeMeta) ([]object, error) {
	if len(document) == 0 || string(document) == "null" {
		return objects, nil
	}
	o := object{TypeMeta: implied, body: document}
	if err := json.Unmarshal(document, &o); err != nil {
		return nil, errors.New("not a Kubernetes object: it needs apiVersion, kind and metadata.name, as strings")
	}
	if version, err := schema.ParseGroupVersion(o.APIVersion); err != nil || version.Version == "" || o.Kind == "" {
		return nil, errors.New("an object needs a kind and an apiVersion, such as v1 or apps/v1")
	}

	var list struct{ Items []json.RawMessage }
	itemKind, isList := strings.CutSuffix(o.Kind, "List")
	if isList && json.Unmarshal(document, &list) == nil && (list.Items != nil || itemKind == "") {
		for _, item := range list.Items {
			var err error
			if objects, err = appendObjects(objects, item, metav1.TypeMeta{APIVersion: o.APIVersion, Kind: itemKind}); err != nil {
				return nil, err
			}
		}
		return objects, nil
	}
	if o.Metadata.Name == "" && o.Metadata.GenerateName == "" {
		return nil, fmt.Errorf("a %s has no metadata.name", o.Kind)
	}
	return append(objects, o), nil
}
