//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"ready.io/readygate/hack/images"
	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/sandbox"
)

const standIn = images.Registry + "/go:stand-in"

// goFolders are settings of the go command. The stand-in has each folder at /NAME.
var goFolders = []string{"GOROOT", "GOMODCACHE", "GOCACHE"}

// prepare fills work with all that the sandbox needs, since it may not be able to read the originals.
func prepare(ctx context.Context, work string) error {
	if err := errors.Join(os.RemoveAll(work), os.Mkdir(work, 0o700), sandbox.Give(work)); err != nil {
		return err
	}
	if out, err := exec.CommandContext(ctx, "go", "mod", "download").CombinedOutput(); err != nil {
		return fmt.Errorf("go mod download: %w\n%s", err, out)
	}
	env := []string{"PATH=/GOROOT/bin:/bin", "GOPROXY=off", "GOTOOLCHAIN=local"}
	for _, name := range goFolders {
		folder, err := exec.CommandContext(ctx, "go", "env", name).Output()
		if err != nil {
			return err
		}
		if err := mirror(strings.TrimSpace(string(folder)), filepath.Join(work, name)); err != nil {
			return err
		}
		env = append(env, name+"=/"+name)
	}
	files, err := images.BusyboxFiles(ctx)
	if err != nil {
		return err
	}
	base, err := images.New(standIn, v1.Config{Env: env}, images.Options{}, files...)
	if err != nil {
		return err
	}
	var archive bytes.Buffer
	if err := images.WriteArchive(&archive, base); err != nil {
		return err
	}
	return errors.Join(
		write(filepath.Join(work, "base.tar"), archive.Bytes(), 0o600),
		copyFile("/proc/self/exe", filepath.Join(work, "self"), 0o700),
		mirror(tools.Root(), filepath.Join(work, "context")))
}

// mirror makes folders of the sandbox's own, with hard links to the files, or copies where a link will not do.
func mirror(from, to string) error {
	from, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			err = mirrorEntry(path, filepath.Join(to, strings.TrimPrefix(path, from)), entry)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // caches change while they are read
		}
		return err
	})
}

func mirrorEntry(from, to string, entry fs.DirEntry) error {
	switch {
	case entry.IsDir() && entry.Name() == ".git":
		return fs.SkipDir
	case entry.IsDir():
		return errors.Join(os.Mkdir(to, 0o700), sandbox.Give(to))
	case !entry.Type().IsRegular():
		return nil
	}
	info, err := entry.Info()
	if err != nil {
		return err
	}
	if info.Mode()&0o004 != 0 && os.Link(from, to) == nil {
		return nil
	}
	return copyFile(from, to, info.Mode())
}

func copyFile(from, to string, mode fs.FileMode) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return write(to, data, mode)
}

func write(path string, data []byte, mode fs.FileMode) error {
	return errors.Join(os.WriteFile(path, data, mode), sandbox.Give(path))
}
