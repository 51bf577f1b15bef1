package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	corev1 "k8s.io/api/core/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"ready.io/readygate/hack/images"
	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/fixture"
)

// kubectlImage has /bin/kubectl as its entrypoint, and a shell.
const kubectlImage = images.Registry + "/kubectl:1"

// lab is a cluster with readygate installed.
type lab struct {
	*fixture.Env
	// api speaks protobuf, so that the benchmark itself takes little of the machine.
	api        kubernetes.Interface
	pods       *podWatch
	stopWatch  context.CancelFunc
	leader     *corev1.Pod
	standby    *corev1.Pod
	hasKubectl bool
}

func newLab(ctx context.Context, values string) (*lab, error) {
	log.Println("Starting a cluster, and installing readygate")
	env, err := fixture.Start(ctx, fixture.Options{})
	if err != nil {
		return nil, err
	}
	watching, stopWatch := context.WithCancel(ctx)
	l := &lab{Env: env, stopWatch: stopWatch}
	if l.api, err = protobufClient(env.Config); err == nil {
		l.pods = watchPods(watching, l.api)
		err = env.Install(ctx, "--set="+values)
	}
	if err == nil {
		err = fixture.Await(ctx, "the injector's leader", l.findReplicas)
	}
	if err != nil {
		return nil, errors.Join(err, l.close(ctx))
	}
	log.Println("Its kubeconfig is", env.Kubeconfig, "and the leader is", l.leader.Name)
	return l, nil
}

func (l *lab) close(ctx context.Context) error {
	l.stopWatch()
	return l.Stop(context.WithoutCancel(ctx))
}

func (l *lab) measure(ctx context.Context, b benchmark, o options) (*report.Case, error) {
	began := time.Now()
	c := &report.Case{Started: began.UTC().Truncate(time.Second), Seed: o.seed, Scale: o.scale, Machine: machine()}
	if err := b.measure(&run{lab: l, Case: c, random: newDice(o.seed, 0)}, ctx); err != nil {
		return nil, err
	}
	c.Seconds = int(time.Since(began).Seconds())
	leader := l.leader.UID // a case that replaces it has looked again
	if err := l.findReplicas(ctx); err != nil {
		return nil, err
	}
	if l.leader.UID != leader {
		return nil, errors.New("the injector's leader changed")
	}
	return c, nil
}

func protobufClient(cfg *rest.Config) (kubernetes.Interface, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.ContentType, cfg.QPS = apiruntime.ContentTypeProtobuf, -1
	return kubernetes.NewForConfig(cfg)
}

func (l *lab) loadKubectl(ctx context.Context) error {
	if l.hasKubectl {
		return nil
	}
	path, err := tools.Path("kubectl")
	if err != nil {
		return err
	}
	files, err := images.BusyboxFiles(ctx)
	if err != nil {
		return err
	}
	// This build of kubectl needs no library, but names the machine's dynamic loader.
	loader := map[string]string{"amd64": "/lib64/ld-linux-x86-64.so.2", "arm64": "/lib/ld-linux-aarch64.so.1"}[runtime.GOARCH]
	for inImage, here := range map[string]string{"/bin/kubectl": path, loader: loader} {
		data, err := os.ReadFile(here)
		if err != nil {
			return err
		}
		files = append(files, images.File{Path: inImage, Mode: 0o755, Data: data})
	}
	image, err := images.New(kubectlImage, v1.Config{Entrypoint: []string{"/bin/kubectl"}, Env: []string{"PATH=/bin"}}, images.Options{}, files...)
	if err != nil {
		return err
	}
	l.hasKubectl = true
	return l.Cluster.LoadImages(ctx, image)
}

func machine() string {
	field := func(file, key string) string {
		text, _ := os.ReadFile(file)
		_, rest, _ := strings.Cut(string(text), key)
		line, _, _ := strings.Cut(rest, "\n")
		return strings.Trim(line, " \t:")
	}
	var kib int
	_, _ = fmt.Sscan(field("/proc/meminfo", "MemTotal"), &kib)
	return fmt.Sprintf("%d cores (%s), %.0f GiB of memory, Kubernetes %s, %s",
		runtime.NumCPU(), field("/proc/cpuinfo", "model name"), float64(kib)/(1<<20), tools.KubernetesVersion(), runtime.Version())
}
