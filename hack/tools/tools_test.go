package tools

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// installer fails half-way the first time, and counts its runs.
const installer = `#!/bin/sh
while [ "$1" != --prefix ]; do shift; done
echo run >>"$0.runs"
mkdir "$2" "$2/bin" || exit 1
[ -e "$0.failed" ] || { touch "$0.failed" "$2/bin/etcd"; echo "connection lost"; exit 1; }
umask 077
echo whole >"$2/bin/etcd"
`

func TestABrokenFetchIsRedoneOnceForAllCallers(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "micromamba"), []byte(installer), 0o755))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("READYGATE_CACHE", filepath.Join(dir, "cache"))
	_, err := Path("etcd")
	require.ErrorContains(t, err, "connection lost")

	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			path, err := Path("etcd")
			if !assert.NoError(t, err) {
				return
			}
			info, err := os.Stat(path)
			if assert.NoError(t, err) {
				assert.EqualValues(t, len("whole\n"), info.Size())
				assert.EqualValues(t, 0o644, info.Mode())
			}
		})
	}
	callers.Wait()

	runs, err := os.ReadFile(filepath.Join(dir, "micromamba.runs"))
	require.NoError(t, err)
	assert.Equal(t, 2, strings.Count(string(runs), "run"))
}

func TestACacheThatOthersCouldFillIsRefused(t *testing.T) {
	open, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Chmod(open, 0o777))
	require.NoError(t, os.Symlink(t.TempDir(), link))
	for _, cache := range []string{open, link} {
		t.Setenv("READYGATE_CACHE", cache)
		_, err := Dir("tools")
		assert.ErrorContains(t, err, "only you can write")
	}
}

func TestKubernetesReleaseIsTakenAsPeopleTypeIt(t *testing.T) {
	t.Setenv("K8S", " v1.30.3 ")
	p, err := pinOf("kubelet", KubernetesVersion())
	require.NoError(t, err)
	assert.Equal(t, []string{"kubernetes-server", "1.30.3", "bin/kubelet"}, []string{p.pkg, p.version, p.file})
	_, err = pinOf("kubelet", "1.30")
	assert.ErrorContains(t, err, "use one like")
}

func TestKubernetesComesFromAFolderOfPrograms(t *testing.T) {
	folder := t.TempDir() // which only its owner can enter
	t.Setenv("K8S", folder)
	t.Setenv("READYGATE_CACHE", filepath.Join(t.TempDir(), "cache"))
	build := func(version string) {
		script := "#!/bin/sh\necho Kubernetes " + version + "\n"
		require.NoError(t, os.WriteFile(filepath.Join(folder, "kube-apiserver"), []byte(script), 0o700))
	}

	build("v1.36.0")
	assert.Equal(t, "1.36.0", KubernetesVersion())
	build("v1.37.0-alpha.1")
	assert.Equal(t, "1.37.0-alpha.1", KubernetesVersion(), "a new build replaces the copy")

	path, err := Path("kube-apiserver")
	require.NoError(t, err)
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.EqualValues(t, 0o755, info.Mode(), "the cluster's IDs must be able to run it")
	assert.NotContains(t, path, folder)

	_, err = Path("kubelet")
	assert.ErrorContains(t, err, "has no program kubelet")
}
