package images

import (
	"archive/tar"
	"bytes"
	"io"
	"path"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// File is a file, a symbolic link or, if its path ends in a slash, a folder. Root owns it.
type File struct {
	Path string
	Mode int64
	Data []byte
	Link string
}

// New makes an image of one layer. Equal arguments give an equal digest.
func New(tag string, config v1.Config, o Options, files ...File) (Image, error) {
	archive, err := tarOf(files)
	if err != nil {
		return Image{}, err
	}
	layer := static.NewLayer(archive, types.DockerUncompressedLayer)
	if o.Release {
		open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }
		if layer, err = tarball.LayerFromOpener(open, tarball.WithCompressedCaching, tarball.WithCompressionLevel(6)); err != nil {
			return Image{}, err
		}
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: o.os(), Architecture: o.arch(), Config: config, RootFS: v1.RootFS{Type: "layers"}})
	if err != nil {
		return Image{}, err
	}
	image, err = mutate.AppendLayers(image, layer)
	return Image{Tag: tag, Image: image}, err
}

// tarOf archives files, and the folders above them, with no time stamps.
func tarOf(files []File) ([]byte, error) {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for _, file := range withFolders(files) {
		header := &tar.Header{Name: strings.TrimPrefix(file.Path, "/"), Mode: file.Mode, Size: int64(len(file.Data)), Linkname: file.Link}
		if file.Link != "" {
			header.Typeflag = tar.TypeSymlink
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(file.Data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return buffer.Bytes(), err
}

func withFolders(files []File) []File {
	var all []File
	seen := map[string]bool{"/": true, ".": true}
	var add func(File)
	add = func(file File) {
		name := path.Clean(file.Path)
		if seen[name] {
			return
		}
		seen[name] = true
		add(File{Path: path.Dir(name) + "/", Mode: 0o755})
		all = append(all, file)
	}
	for _, file := range files {
		add(file)
	}
	return all
}

// WriteArchive writes images as `docker save` does, which docker, podman, kind and ctr can all load.
func WriteArchive(w io.Writer, list ...Image) error {
	byTag := map[name.Tag]v1.Image{}
	for _, image := range list {
		tag, err := name.NewTag(image.Tag)
		if err != nil {
			return err
		}
		byTag[tag] = image.Image
	}
	return tarball.MultiWrite(byTag, w)
}
