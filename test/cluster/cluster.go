// Package cluster runs Kubernetes, on one node or two, with a real kubelet, containerd, Services and DNS,
// without Docker, a registry or privileges. Only its API can be reached from outside.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"ready.io/readygate/hack/images"
	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/cluster/internal/layout"
	"ready.io/readygate/test/sandbox"
)

const (
	// NodeName is the name of the first node.
	NodeName = layout.NodeName
	// BusyboxImage is always loaded. Its entrypoint is /bin/sh.
	BusyboxImage = "local.test/busybox:1"
	// ContextName is the one context in the cluster's kubeconfig.
	ContextName = "readygate"

	patience = 3 * time.Minute
)

// Options change how a cluster is started.
type Options struct {
	APIServerFlags []string
	// Large adds a second node, with its own kubelet, kube-proxy and API server. Config then leads to a load balancer
	// that gives each connection to the API servers in turn.
	Large bool
}

// Cluster is a running cluster.
type Cluster struct {
	// Node is the first node. It also runs etcd, the controllers and DNS, and every daemon talks to its API server.
	*Node
	// Second is nil unless the cluster is large.
	Second *Node
	// Config is an administrator's, with no client-side rate limit.
	Config    *rest.Config
	Clientset kubernetes.Interface
	// Dir holds the cluster's state. Open finds the cluster by it.
	Dir string

	lifeline *sandbox.Lifeline
	exited   chan struct{}
}

// Start returns once pods can run. The cluster ends with this process unless Detach is called.
func Start(ctx context.Context, o Options) (*Cluster, error) {
	if err := tools.System(ctx, tools.ClusterPackages...); err != nil {
		return nil, err
	}
	dir, lock, err := newState()
	if err != nil {
		return nil, err
	}
	c := newCluster(dir, o.Large)
	address, err := c.launch(ctx, lock, o)
	lock.Close() // the node has its own copy
	if err == nil {
		err = c.bringUp(ctx, address)
	}
	if err != nil {
		if ctx.Err() == nil {
			err = fmt.Errorf("%w\n%s", err, c.LogTails())
		}
		return nil, errors.Join(fmt.Errorf("starting the cluster: %w", err), c.Stop())
	}
	return c, nil
}

func newCluster(dir string, large bool) *Cluster {
	c := &Cluster{Dir: dir}
	c.Node = newNode(c, layout.First)
	if large {
		c.Second = newNode(c, layout.Second)
	}
	return c
}

func (c *Cluster) launch(ctx context.Context, lock *os.File, o Options) (address string, err error) {
	node, err := images.GoBuild(ctx, "./test/cluster/node", images.Options{})
	if err != nil {
		return "", err
	}
	if err := fillState(c.Dir, node); err != nil {
		return "", err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", err
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return "", err
	}
	defer socket.Close()
	log, err := os.Create(filepath.Join(c.LogDir(), "node.log"))
	if err != nil {
		return "", err
	}
	defer log.Close()
	if err := sandbox.Give(c.Dir); err != nil {
		return "", err
	}

	role := layout.RoleOnly
	if o.Large {
		role = layout.RoleFirst
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), filepath.Join(c.Dir, "bin", "node"), append([]string{c.Dir, role}, o.APIServerFlags...)...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{layout.APIListenerFD - 3: socket, layout.LockFD - 3: lock}
	if c.lifeline, err = sandbox.Start(ctx, cmd); err != nil {
		return "", err
	}
	c.exited = make(chan struct{})
	go func() {
		_ = cmd.Wait() // it never exits well, and its log says why
		close(c.exited)
	}()
	return listener.Addr().String(), nil
}

func (c *Cluster) bringUp(ctx context.Context, address string) error {
	for _, n := range c.nodes() {
		if err := c.await(ctx, "the first process of "+n.Name, func(ctx context.Context) error { return n.order(ctx, "/ping") }); err != nil {
			return err
		}
	}
	if err := errors.Join(c.writeKubeconfig(address), c.connect()); err != nil {
		return err
	}
	busybox, err := images.Busybox(ctx, BusyboxImage, "/bin/sh")
	if err != nil {
		return err
	}
	pause, err := images.Busybox(ctx, layout.PauseImage, "/bin/sh", "-c", "trap exit TERM; sleep inf & wait")
	if err != nil {
		return err
	}
	if err := c.LoadImages(ctx, busybox, pause); err != nil {
		return err
	}
	if err := c.await(ctx, "the API server", c.apiServerReady); err != nil {
		return err
	}
	for _, d := range []Daemon{ControllerManager, Scheduler, Kubelet, Proxy, DNS} {
		if err := c.orderDaemon(ctx, d, "start"); err != nil {
			return err
		}
	}
	if c.Second != nil {
		if err := c.startSecond(ctx); err != nil {
			return err
		}
	}
	return errors.Join(c.await(ctx, "the node", c.podsCanRun), c.publishProxySettings(ctx))
}

// Open finds a running cluster by its Dir.
func Open(ctx context.Context, dir string) (*Cluster, error) {
	_, err := os.Stat(filepath.Join(dir, layout.Second.ControlSocket))
	c := newCluster(dir, err == nil)
	if err := c.order(ctx, "/ping"); err != nil {
		return nil, fmt.Errorf("the cluster is not running: %w", err)
	}
	return c, c.connect()
}

func (c *Cluster) connect() (err error) {
	if c.Config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig()); err != nil {
		return err
	}
	c.Config.QPS = -1
	c.Clientset, err = kubernetes.NewForConfig(c.Config)
	return err
}

// Detach leaves a cluster that Start returned running after this process has gone.
func (c *Cluster) Detach() error {
	lifeline := c.lifeline
	c.lifeline = nil
	return lifeline.Detach()
}

// Stop ends every process of the cluster and removes its state.
func (c *Cluster) Stop() error {
	if c.lifeline != nil {
		_ = c.lifeline.Close() // already closed if the node has exited
		<-c.exited
	}
	return Remove(c.Dir)
}
