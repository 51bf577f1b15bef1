package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/gates"
)

const unfinished = "status.phase!=Succeeded,status.phase!=Failed"

// Pods reads and changes gated pods.
type Pods struct {
	coreclient.CoreV1Interface
	lists *Cluster
}

// NewPods makes no request.
func NewPods(cfg *rest.Config) (Pods, error) {
	lists, listsErr := New(cfg, nil)
	cfg = rest.CopyConfig(cfg)
	cfg.ContentType = runtime.ContentTypeProtobuf
	core, err := coreclient.NewForConfig(cfg)
	return Pods{core, lists}, cmp.Or(listsErr, err)
}

// each holds one pod at a time: a page of large ones would not fit in memory.
func each[T any](ctx context.Context, c Pods, o gates.Objects, fields string, visit func(*T)) error {
	return c.lists.list(ctx, o, fields, pageSize, gates.DecodeIf(func([]byte) bool { return true }, visit))
}

// Each visits the pods that a label selector and a field selector match.
func (c Pods) Each(ctx context.Context, namespace, labels, fields string, visit func(*corev1.Pod)) error {
	return each(ctx, c, gates.Pods.Ref(namespace, "").Matching(labels), fields, visit)
}

// EachUnlabelled visits the unfinished pods that lack the gated label. That is nearly all, so it reads only metadata.
func (c Pods) EachUnlabelled(ctx context.Context, namespace string, visit func(*metav1.PartialObjectMetadata)) error {
	unlabelled := gates.Pods.Ref(namespace, "").Matching("!" + names.GatedLabel)
	unlabelled.MetadataOnly = true
	return each(ctx, c, unlabelled, unfinished, visit)
}

// Waiting lists the pods that readygate keeps from starting.
func (c Pods) Waiting(ctx context.Context, namespace string) (pods []*corev1.Pod, err error) {
	err = c.Each(ctx, namespace, names.GatedLabel, unfinished, func(pod *corev1.Pod) {
		if podstate.Of(pod).Waiting() {
			pod.ManagedFields = nil
			pods = append(pods, pod)
		}
	})
	return pods, err
}

// Get reads a pod live.
func (c Pods) Get(ctx context.Context, namespace, name string) (*podstate.Pod, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	pod, err := c.Pods(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return podstate.Of(pod), nil
}

// Findings reads what a pod's running gate has last logged about its checks.
func (c Pods) Findings(ctx context.Context, p *podstate.Pod) ([]verdict.Item, error) {
	// An item takes two lines at most.
	tail := &corev1.PodLogOptions{Container: p.Gate.Name, TailLines: new(int64(2*len(p.Gate.Args.Checks) + 4)), LimitBytes: new(int64(64 << 10))}
	log, err := c.Pods(p.Namespace).GetLogs(p.Name, tail).DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	return verdict.ItemsIn(string(log)), nil
}

// Patch returns the pod as patched.
func (c Pods) Patch(ctx context.Context, p *podstate.Pod, patch podstate.Patch) (*podstate.Pod, error) {
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, admissionTimeout)
	defer cancel()
	patched, err := c.Pods(p.Namespace).Patch(ctx, p.Name, types.StrategicMergePatchType, body, metav1.PatchOptions{FieldManager: "readygate"}, patch.Subresources...)
	if err != nil {
		return nil, err
	}
	return podstate.Of(patched), nil
}

// Release lets a pod start, whatever it waits for. It needs no injector.
func (c Pods) Release(ctx context.Context, p *podstate.Pod) error {
	free, record := p.Release(time.Now())
	_, err := c.Patch(ctx, p, free)
	if err == nil {
		_, _ = c.Patch(ctx, p, record) // the pod is free either way, and few users may write pods/status
	}
	return err
}
