package tools

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const defaultKubernetes = "1.34.3"

// kubernetesPrograms are those that a folder in $K8S must have. The server archive of a release has them all.
var kubernetesPrograms = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy", "kubectl"}

// KubernetesVersion is the release under test: that of $K8S, or the newest supported one.
func KubernetesVersion() string {
	if kubernetesFolder() == "" {
		return kubernetesRelease()
	}
	server, err := Path("kube-apiserver")
	if err != nil {
		return "of " + kubernetesFolder() // whoever needs the program reports the error
	}
	version, _ := Command(server, "--version").Output()
	return strings.TrimPrefix(strings.TrimSpace(string(version)), "Kubernetes v")
}

// kubernetesFolder is empty unless $K8S names one. A relative path will not do, as each package's tests run in another folder.
func kubernetesFolder() string {
	if value := strings.TrimSpace(os.Getenv("K8S")); filepath.IsAbs(value) {
		return value
	}
	return ""
}

// kubernetesRelease is the one to fetch.
func kubernetesRelease() string {
	if kubernetesFolder() != "" {
		return defaultKubernetes
	}
	return cmp.Or(strings.TrimPrefix(strings.TrimSpace(os.Getenv("K8S")), "v"), defaultKubernetes)
}

// fromFolder returns a copy of the program, because the built-in cluster's IDs may be unable to enter the folder.
func fromFolder(folder, name string) (string, error) {
	source := filepath.Join(folder, name)
	info, err := os.Stat(source)
	if err != nil || !info.Mode().IsRegular() {
		return "", fmt.Errorf("K8S=%s has no program %s; name a folder with %s, such as kubernetes/server/bin of a release's server archive",
			folder, name, strings.Join(kubernetesPrograms, ", "))
	}
	dir, err := Dir("tools")
	if err != nil {
		return "", err
	}
	build := sha256.Sum256(fmt.Appendf(nil, "%s %d %d", source, info.Size(), info.ModTime().UnixNano()))
	prefix := filepath.Join(dir, fmt.Sprintf("%s-%x", name, build[:6]))
	p := pin{pkg: name, version: "from " + folder, file: name, fetch: func(_ pin, prefix string, _ *os.File) error {
		return copyProgram(source, filepath.Join(prefix, name))
	}}
	if err := ensure(p, prefix); err != nil {
		return "", fmt.Errorf("copying %s: %w", source, err)
	}
	return filepath.Join(prefix, name), nil
}

func copyProgram(source, target string) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	// A fork while the file is open for writing would make it too busy to run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	to, err := os.OpenFile(target, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
