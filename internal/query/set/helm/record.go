// Package helm reads the records that Helm 3 and 4 keep of a release. Helm's own packages would double the programs' size.
package helm

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	yamlnodes "go.yaml.in/yaml/v3"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

const (
	// maxRecord is in bytes, unpacked. Packed, a record has to fit a Secret.
	maxRecord = 24 << 20
	// maxMarks bounds the values of one YAML document, each of which takes some hundred bytes to parse.
	maxMarks = 200_000
	// maxAliased is what aliases may add to a document, in bytes.
	maxAliased = 256 << 10
	// maxDescription bounds the text of a Release, which callers keep, in bytes.
	maxDescription = 64 << 10
)

// RecordError completes the sentence "the record ...". It quotes nothing, since a record holds the release's values.
type RecordError string

func (e RecordError) Error() string { return string(e) }

const (
	errDamaged  = RecordError("is damaged")
	errTooLarge = RecordError("unpacks to more than the limit of 24 MiB, or has an object that aliases enlarge by over 256 KiB")
	errTooDense = RecordError("has an object with more than 200,000 values")
	errTooWordy = RecordError("has more than 64 KiB of versions and names of hooks and subcharts")
)

// storedRelease is the part of Helm's record that is read. The values are left out on purpose.
type storedRelease struct {
	Name      string
	Namespace string
	Manifest  string
	Info      struct{ Description string }
	Hooks     []struct{ Kind, Name string }
	Chart     struct {
		Metadata struct {
			Version      string
			AppVersion   string
			Dependencies []struct{ Name string }
		}
		Files []struct {
			Name string
			Data []byte
		}
	}
}

// Read visits, as JSON, what a record's release installs: the CRDs of its chart's crds folder, then its manifest.
func Read(record []byte, visit func(object []byte, fromCRDsFolder bool)) (Release, error) {
	stored, err := unpack(record)
	if err != nil {
		return Release{}, err
	}
	release := describe(stored)
	if release.size() > maxDescription {
		return Release{}, errTooWordy
	}
	for _, file := range stored.Chart.Files {
		if strings.HasPrefix(file.Name, "crds/") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(file.Name))) {
			if err := eachDocument(bytes.NewReader(file.Data), func(object []byte) { visit(object, true) }); err != nil {
				return Release{}, err
			}
		}
	}
	if err := eachDocument(strings.NewReader(stored.Manifest), func(object []byte) { visit(object, false) }); err != nil {
		return Release{}, err
	}
	return release, nil
}

func unpack(record []byte) (*storedRelease, error) {
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(record)))
	if err != nil {
		return nil, errDamaged
	}
	text, err := io.ReadAll(io.LimitReader(unpacked, maxRecord+1))
	if len(text) > maxRecord {
		return nil, errTooLarge
	}
	if bytes.Count(text, []byte(",")) > 5*maxMarks {
		return nil, errTooDense
	}
	var stored storedRelease
	if err != nil || json.Unmarshal(text, &stored) != nil || stored.Name == "" {
		return nil, errDamaged
	}
	return &stored, nil
}

func eachDocument(stream io.Reader, visit func([]byte)) error {
	documents := utilyaml.NewYAMLReader(bufio.NewReader(stream))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		marks := 0
		for _, mark := range []string{": ", ":\n", "- ", ",", "[", "{", "? "} {
			marks += bytes.Count(document, []byte(mark))
		}
		if marks > maxMarks {
			return errTooDense
		}
		if aliasesInflate(document) {
			return errTooLarge
		}
		object, parseErr := yaml.YAMLToJSON(document)
		if err != nil || parseErr != nil {
			return errDamaged
		}
		if err := flatten(object, visit); err != nil {
			return err
		}
	}
}

// aliasesInflate says whether a document would outgrow the limit when its aliases are written out.
func aliasesInflate(document []byte) bool {
	var root yamlnodes.Node
	if !bytes.Contains(document, []byte("&")) || yamlnodes.Unmarshal(document, &root) != nil {
		return false
	}
	budget := len(document) + maxAliased
	var spend func(n *yamlnodes.Node)
	spend = func(n *yamlnodes.Node) {
		budget -= len(n.Value)
		// Each alias costs enough that a loop of them ends long before the stack does.
		if n.Alias != nil {
			budget -= 64
			if budget >= 0 {
				spend(n.Alias)
			}
		}
		for i := 0; i < len(n.Content) && budget >= 0; i++ {
			budget--
			spend(n.Content[i])
		}
	}
	spend(&root)
	return budget < 0
}

// flatten visits an object, or the items of a List.
func flatten(object []byte, visit func([]byte)) error {
	var head struct {
		Kind  string
		Items json.RawMessage
	}
	var items []json.RawMessage
	err := json.Unmarshal(object, &head)
	switch {
	case string(object) == "null":
	case err != nil || head.Kind == "":
		return errDamaged
	case head.Kind == "List" && head.Items == nil:
	case strings.HasSuffix(head.Kind, "List") && json.Unmarshal(head.Items, &items) == nil:
		for _, item := range items {
			visit(item)
		}
	default:
		visit(object)
	}
	return nil
}
