package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/cluster/internal/layout"
	"ready.io/readygate/test/sandbox"
)

const lockFile = "lock"

// Kubeconfig is the path of an administrator's kubeconfig.
func (c *Cluster) Kubeconfig() string { return filepath.Join(c.Dir, "kubeconfig") }

// LogDir holds one log for each daemon.
func (c *Cluster) LogDir() string { return filepath.Join(c.Dir, layout.Logs) }

// LogTails returns the end of each daemon's log.
func (c *Cluster) LogTails() string {
	var tails strings.Builder
	entries, _ := os.ReadDir(c.LogDir())
	for _, entry := range entries {
		if log, _ := os.ReadFile(filepath.Join(c.LogDir(), entry.Name())); len(log) > 0 {
			fmt.Fprintf(&tails, "--- %s\n%s", entry.Name(), log[max(0, len(log)-1200):])
		}
	}
	return tails.String()
}

// newState makes a locked state folder, and clears away those whose cluster has died.
func newState() (string, *os.File, error) {
	parent, err := tools.Dir("clusters")
	if err != nil {
		return "", nil, err
	}
	sweeping, err := tools.Lock(filepath.Join(parent, lockFile))
	if err != nil {
		return "", nil, err
	}
	defer sweeping.Close()
	entries, err := os.ReadDir(parent)
	if err != nil {
		return "", nil, err
	}
	for _, entry := range entries {
		if dir := filepath.Join(parent, entry.Name()); entry.IsDir() && !inUse(dir) {
			if err := os.RemoveAll(dir); err != nil {
				return "", nil, err
			}
		}
	}
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		return "", nil, err
	}
	lock, err := tools.Lock(filepath.Join(dir, lockFile))
	return dir, lock, err
}

func inUse(dir string) bool {
	lock, err := os.Open(filepath.Join(dir, lockFile))
	if err != nil {
		return false
	}
	defer lock.Close()
	return syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}

// fillState puts the programs where the sandbox, which may not be able to read the checkout, finds them.
func fillState(dir, node string) error {
	bin, logs := filepath.Join(dir, "bin"), filepath.Join(dir, layout.Logs)
	program, err := os.ReadFile(node)
	if err != nil {
		return err
	}
	if err := errors.Join(os.Mkdir(bin, 0o755), os.Mkdir(logs, 0o700), sandbox.Give(logs)); err != nil {
		return err
	}
	// A fork while the file is open for writing would make it too busy to run.
	syscall.ForkLock.RLock()
	err = os.WriteFile(filepath.Join(bin, "node"), program, 0o755)
	syscall.ForkLock.RUnlock()
	if err != nil {
		return err
	}
	for _, name := range layout.Pinned {
		path, err := tools.Path(name)
		if err != nil {
			return err
		}
		if err := os.Symlink(path, filepath.Join(bin, name)); err != nil {
			return err
		}
	}
	return tools.ShareTree(bin)
}

func (c *Cluster) writeKubeconfig(address string) error {
	file := clientcmdapi.NewConfig()
	file.Clusters[ContextName] = &clientcmdapi.Cluster{Server: "https://" + address, CertificateAuthority: filepath.Join(c.Dir, layout.CACert)}
	file.AuthInfos[ContextName] = &clientcmdapi.AuthInfo{
		ClientCertificate: filepath.Join(c.Dir, layout.AdminCert), ClientKey: filepath.Join(c.Dir, layout.AdminKey),
	}
	file.Contexts[ContextName] = &clientcmdapi.Context{Cluster: ContextName, AuthInfo: ContextName}
	file.CurrentContext = ContextName
	if err := clientcmdapi.FlattenConfig(file); err != nil {
		return err
	}
	return clientcmd.WriteToFile(*file, c.Kubeconfig())
}

// Remove ends the cluster with this Dir, if it still runs, and removes its state.
func Remove(dir string) error {
	parent, err := tools.Dir("clusters")
	if err != nil {
		return err
	}
	if filepath.Dir(filepath.Clean(dir)) != parent {
		return fmt.Errorf("%s is not a cluster's folder: those are in %s", dir, parent)
	}
	if conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: filepath.Join(dir, layout.First.ControlSocket)}); err == nil {
		defer conn.Close()
		if err := killListener(conn); err != nil {
			return err
		}
	}
	return os.RemoveAll(dir)
}

func killListener(conn *net.UnixConn) error {
	node, err := sandbox.Listener(conn)
	if err != nil {
		return err
	}
	if err := node.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		// A namespace's first process turns into a zombie with one thread only after all the others have gone.
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", node.Pid))
		zombie := strings.Contains(string(status), "State:\tZ") && strings.Contains(string(status), "Threads:\t1\n")
		if zombie || errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	}
	return fmt.Errorf("process %d has not ended", node.Pid)
}
