//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// control takes orders from package cluster.
type control struct{ mux *http.ServeMux }

func (c control) handle(pattern string, do func(io.Writer, *http.Request) error) {
	c.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if err := do(w, r); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
}

// control has the orders that every node takes.
func (n *node) control() control {
	c := control{http.NewServeMux()}
	handle, procs := c.handle, n.procs
	handle("POST /ping", func(io.Writer, *http.Request) error { return nil })
	handle("POST /daemons/{name}/start", func(_ io.Writer, r *http.Request) error {
		procs.setExtraFlags(r.PathValue("name"), r.URL.Query()["flag"])
		return procs.start(r.PathValue("name"))
	})
	handle("POST /daemons/{name}/stop", func(_ io.Writer, r *http.Request) error { return procs.stop(r.PathValue("name"), syscall.SIGTERM) })
	handle("POST /daemons/{name}/kill", func(_ io.Writer, r *http.Request) error { return procs.stop(r.PathValue("name"), syscall.SIGKILL) })
	handle("POST /images", func(_ io.Writer, r *http.Request) error { return importImages(procs, n.snapshotter, r.Body) })
	handle("POST /containers/{id}/proc/{file}", copyProcFile)
	handle("POST /containers/{id}/signal/{number}", signalContainer)
	return c
}

// serve listens on a socket in a folder that only its owner can enter.
func (c control) serve(ctx context.Context, socket string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	if err != nil {
		return err
	}
	return http.Serve(listener, c.mux)
}

func importImages(procs *supervisor, snapshotter string, archive io.Reader) error {
	file, err := os.CreateTemp("/run", "image-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if _, err := io.Copy(file, archive); err != nil {
		return err
	}
	return procs.run("ctr", "--namespace=k8s.io", "--connect-timeout=60s", "images", "import", "--snapshotter="+snapshotter, file.Name())
}

func containerPID(id string) (int, error) {
	text, err := os.ReadFile(filepath.Join("/run/containerd/io.containerd.runtime.v2.task/k8s.io", filepath.Base(id), "init.pid"))
	if err != nil {
		return 0, fmt.Errorf("the container is not running: %w", err)
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || pid <= 1 {
		return 0, fmt.Errorf("%q is not a container's process ID", text)
	}
	return pid, nil
}

func copyProcFile(w io.Writer, r *http.Request) error {
	pid, err := containerPID(r.PathValue("id"))
	if err != nil {
		return err
	}
	data, err := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), filepath.Base(r.PathValue("file"))))
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}

func signalContainer(_ io.Writer, r *http.Request) error {
	pid, err := containerPID(r.PathValue("id"))
	if err != nil {
		return err
	}
	number, err := strconv.Atoi(r.PathValue("number"))
	if err != nil {
		return err
	}
	return syscall.Kill(pid, syscall.Signal(number))
}
