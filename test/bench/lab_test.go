package bench

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/hack/images"
	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/fixture"
)

// kubectlImage has /bin/kubectl as its entrypoint, and a shell.
const kubectlImage = images.Registry + "/kubectl:1"

// lab is a cluster with readygate installed, and the figures of the case that runs on it.
// Methods that take a context return errors, and are for any goroutine. The others end the case on an error.
type lab struct {
	*fixture.Env
	*report.Case
	b               *testing.B
	ctx             context.Context
	random          dice
	api             kubernetes.Interface
	pods            *podWatch
	leader, standby *corev1.Pod
}

func newLab(b *testing.B, helmArgs []string) *lab {
	env, err := fixture.Start(b.Context(), fixture.Options{})
	require.NoError(b, err)
	l := &lab{Env: env, b: b, ctx: b.Context(), random: newDice(*seed, 0)}
	b.Cleanup(func() {
		ctx := context.WithoutCancel(b.Context())
		if b.Failed() {
			b.Log(env.InjectorLogs(ctx))
		}
		l.must(env.Stop(ctx))
	})
	l.api = l.protobufClient(env.Config)
	l.pods = watchPods(l.ctx, l.api)
	l.must(env.Install(l.ctx, helmArgs...))
	l.must(fixture.Await(l.ctx, "the injector's leader", l.findReplicas))
	b.Log("The cluster's kubeconfig is", env.Kubeconfig, "and the leader is", l.leader.Name)
	l.Case = &report.Case{Started: time.Now().UTC().Truncate(time.Second), Seed: *seed, Scale: *scale, Machine: machine()}
	return l
}

func (l *lab) must(err error) {
	l.b.Helper()
	require.NoError(l.b, err)
}

// namespace returns a new one that has the objects.
func (l *lab) namespace(objects ...client.Object) *fixture.Namespace {
	n, err := l.NewNamespace(l.ctx)
	l.must(err)
	l.must(n.Create(l.ctx, objects...))
	return n
}

// protobufClient takes little of the machine from what is measured.
func (l *lab) protobufClient(cfg *rest.Config) kubernetes.Interface {
	cfg = rest.CopyConfig(cfg)
	cfg.ContentType, cfg.QPS = apiruntime.ContentTypeProtobuf, -1
	api, err := kubernetes.NewForConfig(cfg)
	l.must(err)
	return api
}

func (l *lab) loadKubectl() {
	path, err := tools.Path("kubectl")
	l.must(err)
	files, err := images.BusyboxFiles(l.ctx)
	l.must(err)
	// This build of kubectl needs no library, but names the machine's dynamic loader.
	loader := map[string]string{"amd64": "/lib64/ld-linux-x86-64.so.2", "arm64": "/lib/ld-linux-aarch64.so.1"}[runtime.GOARCH]
	for inImage, here := range map[string]string{"/bin/kubectl": path, loader: loader} {
		data, err := os.ReadFile(here)
		l.must(err)
		files = append(files, images.File{Path: inImage, Mode: 0o755, Data: data})
	}
	image, err := images.New(kubectlImage, v1.Config{Entrypoint: []string{"/bin/kubectl"}, Env: []string{"PATH=/bin"}}, images.Options{}, files...)
	l.must(err)
	l.must(l.Cluster.LoadImages(l.ctx, image))
}

func machine() string {
	return fmt.Sprintf("%d cores (%s), %.0f GiB of memory, Kubernetes %s, %s", runtime.NumCPU(), procField("/proc/cpuinfo", "model name"),
		procMebibytes("/proc/meminfo", "MemTotal")/1024, tools.KubernetesVersion(), runtime.Version())
}

func procField(file, key string) string {
	text, _ := os.ReadFile(file)
	_, rest, _ := strings.Cut(string(text), key)
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Trim(line, " \t:")
}

func procMebibytes(file, key string) float64 {
	var kib float64
	_, _ = fmt.Sscan(procField(file, key), &kib)
	return kib / 1024
}
