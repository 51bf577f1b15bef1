// Package tools finds the pinned programs that tests and releases run, and fetches the missing ones from conda-forge or Debian.
package tools

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// pin is a program in one version of a package.
type pin struct {
	pkg, version string
	// file is the program's path within the package.
	file  string
	fetch func(p pin, prefix string, lock *os.File) error
}

func conda(pkg, version, binary string) pin {
	return pin{pkg, version, "bin/" + binary, installFromConda}
}

var exactVersion = regexp.MustCompile(`^\d+\.\d+\.\d+$`)

func pinOf(name, kubernetes string) (pin, error) {
	if !exactVersion.MatchString(kubernetes) {
		return pin{}, fmt.Errorf("K8S=%q is not a Kubernetes release; use one like %s, or the absolute path of a folder of its programs", kubernetes, defaultKubernetes)
	}
	if p, found := debianPrograms[name]; found {
		return p, nil
	}
	switch name {
	case "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubeadm", "kubelet", "kube-proxy":
		return conda("kubernetes-server", kubernetes, name), nil
	case "kubectl":
		return conda("kubernetes-client", kubernetes, name), nil
	case "helm":
		return conda("kubernetes-helm", "4.2.0", "helm"), nil
	case "helm3":
		return conda("kubernetes-helm", "3.19.0", "helm"), nil
	case "etcd":
		return conda("etcd", "3.4.16", name), nil
	case "coredns":
		return conda("coredns", "1.8.4", name), nil
	case "postgres":
		return conda("postgresql", "18.6", name), nil
	case "mysqld":
		return conda("mysql-server", "9.6.0", name), nil
	case "valkey-server":
		return conda("valkey-server", "9.1.0", name), nil
	case "mongod":
		return conda("mongodb", "8.3.7", name), nil
	case "rabbitmq-server":
		return conda("rabbitmq-server", "4.2.5", name), nil
	case "goreleaser":
		return conda("goreleaser", "2.11.2", name), nil
	case "syft":
		return conda("syft", "1.44.0", name), nil
	case "actionlint":
		return conda("actionlint", "1.7.12", name), nil
	case "golangci-lint":
		return conda("golangci-lint", "2.12.2", name), nil
	}
	return pin{}, fmt.Errorf("no pinned program is called %q; add it to hack/tools", name)
}

// Path returns the absolute path of a pinned program, fetching it first if need be.
// Any number of processes may call it at once, and an interrupted fetch is redone.
func Path(name string) (string, error) {
	if folder := kubernetesFolder(); folder != "" && slices.Contains(kubernetesPrograms, name) {
		return fromFolder(folder, name)
	}
	p, err := pinOf(name, kubernetesRelease())
	if err != nil {
		return "", err
	}
	dir, err := Dir("tools")
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(dir, p.pkg+"-"+strings.ReplaceAll(p.version, ":", "-")) // a colon would split PATH
	if err := ensure(p, prefix); err != nil {
		return "", fmt.Errorf("fetching %s %s: %w", name, p.version, err)
	}
	return filepath.Join(prefix, p.file), nil
}

func ensure(p pin, prefix string) error {
	marker := filepath.Join(prefix, ".complete")
	binary := filepath.Join(prefix, p.file)
	if exists(marker) && exists(binary) {
		return nil
	}
	lock, err := Lock(filepath.Join(filepath.Dir(prefix), ".lock"))
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if exists(marker) && exists(binary) {
		return nil
	}
	if err := os.RemoveAll(prefix); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Fetching %s %s\n", p.pkg, p.version)
	if err := p.fetch(p, prefix, lock); err != nil {
		return err
	}
	if !exists(binary) {
		return fmt.Errorf("the package has no %s", p.file)
	}
	if err := ShareTree(prefix); err != nil {
		return err
	}
	return os.WriteFile(marker, nil, 0o644)
}

func installFromConda(p pin, prefix string, lock *os.File) error {
	installer, err := findInstaller()
	if err != nil {
		return err
	}
	return runLocked(lock, installer, "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", p.pkg+"=="+p.version)
}

func runLocked(lock *os.File, program string, args ...string) error {
	cmd := Command(program, args...)
	// An installer that outlives this process keeps the lock, so no second one writes beside it.
	cmd.ExtraFiles = []*os.File{lock}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

func findInstaller() (string, error) {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("none of micromamba, mamba and conda is on PATH; install one of them")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// ShareTree lets every user read what is under root, whatever the umask was.
func ShareTree(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink != 0 {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		mode := info.Mode().Perm()
		if shared := mode | mode&0o500>>3 | mode&0o500>>6; shared != mode {
			return os.Chmod(path, shared)
		}
		return nil
	})
}

// Root returns the root of the checkout that holds the working directory.
func Root() string {
	start, err := os.Getwd()
	if err != nil {
		panic(err)
	}
	if root, ok := rootAbove(start); ok {
		return root
	}
	if root, ok := rootAbove(startDir); ok {
		return root
	}
	panic(start + " is not inside a checkout of readygate")
}

// startDir lets Root work in a test that has changed directory.
var startDir, _ = os.Getwd()

func rootAbove(dir string) (string, bool) {
	for {
		mod, err := os.ReadFile(filepath.Join(dir, "go.mod"))
		if err == nil && strings.HasPrefix(string(mod), "module ready.io/readygate") {
			return dir, true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
}
