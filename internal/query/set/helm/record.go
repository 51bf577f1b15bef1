// Package helm reads the records that Helm 3 and 4 keep of a release. Helm's own packages would double the programs' size.
package helm

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	yamlnodes "go.yaml.in/yaml/v3"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"ready.io/readygate/internal/budget"
)

const (
	// maxRecord is in bytes, unpacked. Packed, a record has to fit a Secret.
	maxRecord = 24 << 20
	// maxDocument is in bytes. The API server takes no request over 3 MiB, but YAML also has comments.
	maxDocument = 4 << 20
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
	errTooLong  = RecordError("has an object of more than 4 MiB")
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
// An error is a [RecordError], or else the budget's.
func Read(ctx context.Context, record []byte, visit func(object []byte, fromCRDsFolder bool)) (Release, error) {
	stored, size, err := unpack(ctx, record)
	if err != nil {
		return Release{}, err
	}
	defer budget.Refund(ctx, size)
	if err := budget.Charge(ctx, size); err != nil {
		return Release{}, err
	}
	release := describe(stored)
	if release.size() > maxDescription {
		return Release{}, errTooWordy
	}
	for _, file := range stored.Chart.Files {
		if strings.HasPrefix(file.Name, "crds/") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(file.Name))) {
			if err := eachDocument(ctx, bytes.NewReader(file.Data), func(object []byte) { visit(object, true) }); err != nil {
				return Release{}, err
			}
		}
	}
	if err := eachDocument(ctx, strings.NewReader(stored.Manifest), func(object []byte) { visit(object, false) }); err != nil {
		return Release{}, err
	}
	return release, nil
}

// unpack also returns the record's unpacked size.
func unpack(ctx context.Context, record []byte) (_ *storedRelease, size int, _ error) {
	open := func() (io.Reader, error) {
		return gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(record)))
	}
	// The first pass only measures, so that nothing is held before it is known to fit.
	unpacked, err := open()
	if err != nil {
		return nil, 0, errDamaged
	}
	length, err := io.Copy(io.Discard, io.LimitReader(unpacked, maxRecord+1))
	if length > maxRecord {
		return nil, 0, errTooLarge
	} else if err != nil {
		return nil, 0, errDamaged
	}
	size = int(length)
	defer budget.Refund(ctx, size)
	if err := budget.Charge(ctx, size); err != nil {
		return nil, 0, err
	}
	text := make([]byte, size)
	unpacked, _ = open()
	_, _ = io.ReadFull(unpacked, text) // as has just succeeded
	if bytes.Count(text, []byte(",")) > 5*maxMarks {
		return nil, 0, errTooDense
	}
	decoding := budget.Weigh(text) - size
	defer budget.Refund(ctx, decoding)
	if err := budget.Charge(ctx, decoding); err != nil {
		return nil, 0, err
	}
	var stored storedRelease
	if !utf8.Valid(text) || json.Unmarshal(text, &stored) != nil || stored.Name == "" {
		return nil, 0, errDamaged
	}
	return &stored, size, nil
}

func eachDocument(ctx context.Context, stream io.Reader, visit func([]byte)) error {
	source := &io.LimitedReader{R: stream}
	documents := utilyaml.NewYAMLReader(bufio.NewReader(source))
	for {
		source.N = maxDocument
		document, err := documents.Read()
		switch {
		case source.N == 0:
			return errTooLong
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return errDamaged
		}
		if err := readDocument(ctx, document, visit); err != nil {
			return err
		}
	}
}

func readDocument(ctx context.Context, document []byte, visit func([]byte)) error {
	count := func(signs ...string) (n int) {
		for _, sign := range signs {
			n += bytes.Count(document, []byte(sign))
		}
		return n
	}
	marks := count(": ", ":\n", "- ", ",", "[", "{", "? ")
	if marks > maxMarks {
		return errTooDense
	}
	// JSON spells some characters in six bytes, and the text is copied as it grows.
	const perByte, perEscape, perMark = 8, 18, 256
	decoding := perByte*len(document) + perEscape*count("<", ">", "&", `\`) + perMark*marks
	defer budget.Refund(ctx, decoding)
	if err := budget.Charge(ctx, decoding); err != nil {
		return err
	}
	if aliasesInflate(document) {
		return errTooLarge
	}
	object, err := yaml.YAMLToJSON(document)
	if err != nil {
		return errDamaged
	}
	return flatten(object, visit)
}

// aliasesInflate says whether a document would outgrow the limit when its aliases are written out.
func aliasesInflate(document []byte) bool {
	var root yamlnodes.Node
	if !bytes.Contains(document, []byte("&")) || yamlnodes.Unmarshal(document, &root) != nil {
		return false
	}
	room := len(document) + maxAliased
	var spend func(n *yamlnodes.Node)
	spend = func(n *yamlnodes.Node) {
		room -= len(n.Value)
		// Each alias costs enough that a loop of them ends long before the stack does.
		if n.Alias != nil {
			room -= 64
			if room >= 0 {
				spend(n.Alias)
			}
		}
		for i := 0; i < len(n.Content) && room >= 0; i++ {
			room--
			spend(n.Content[i])
		}
	}
	spend(&root)
	return room < 0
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
