package bench

import (
	"context"
	"encoding/json"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/fixture"
)

const (
	// The webhook leaves this namespace alone, and the controller any pod without its label.
	plainNamespace = metav1.NamespaceSystem
	// As many as the controller has.
	plainWorkers = 16
)

// plainClient repeats the writes that the injector made to one pod, and decides nothing. It uses the injector's
// account, so its writes pass the same authentication, flow control and admission policy.
type plainClient struct {
	*lab
	asInjector        kubernetes.Interface
	events            record.EventRecorder
	waiting, released *corev1.Pod
}

func (l *lab) newPlainClient(n *fixture.Namespace) *plainClient {
	token, err := l.api.CoreV1().ServiceAccounts(fixture.ReleaseNamespace).CreateToken(l.ctx, l.leader.Spec.ServiceAccountName,
		&authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	l.must(err)
	cfg := rest.AnonymousClientConfig(l.Config)
	cfg.BearerToken = token.Status.Token
	p := &plainClient{lab: l, asInjector: l.protobufClient(cfg)}
	broadcaster := record.NewBroadcaster(record.WithContext(l.ctx))
	broadcaster.StartRecordingToSink(&coreclient.EventSinkImpl{Interface: p.asInjector.CoreV1().Events("")})
	p.events = broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "readygate"})

	// It learns its writes from one pod that the injector holds and releases.
	specimen := l.gather(n, 1)
	p.waiting = l.awaitPods(n.Name, 1, sighting.waiting)[0].Pod
	l.must(specimen.free())
	p.released = l.awaitPods(n.Name, 1, sighting.released)[0].Pod
	l.removePods(n.Name)
	return p
}

// gather returns a crowd of pods that look as the injector's do while they wait.
func (p *plainClient) gather(size int) crowd {
	pods := make([]*corev1.Pod, size)
	p.must(inParallel(p.ctx, size, plainWorkers, func(ctx context.Context, i int) (err error) {
		pods[i], err = p.holdCopy(ctx, fmt.Sprint("pod-", i))
		return err
	}))
	return crowd{plainNamespace, size, func() error {
		return inParallel(p.ctx, size, plainWorkers, func(ctx context.Context, i int) error { return p.releaseCopy(ctx, pods[i]) })
	}}
}

func (p *plainClient) holdCopy(ctx context.Context, name string) (*corev1.Pod, error) {
	pod := p.unscheduled(name, fixture.Requires(p.waiting.Annotations[names.Requires], scheduling))
	pod.Spec.SchedulingGates = p.waiting.Spec.SchedulingGates
	pod, err := p.api.CoreV1().Pods(plainNamespace).Create(ctx, pod, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	defer p.announce(pod, p.waiting)
	return pod, p.copyVerdict(ctx, pod, p.waiting)
}

func (p *plainClient) releaseCopy(ctx context.Context, pod *corev1.Pod) error {
	if err := p.copyVerdict(ctx, pod, p.released); err != nil {
		return err
	}
	defer p.announce(pod, p.released)
	return p.patch(ctx, pod, fmt.Appendf(nil,
		`{"metadata":{"uid":%q},"spec":{"schedulingGates":[{"$patch":"delete","name":%q}]}}`, pod.UID, names.SchedulingGate))
}

func (p *plainClient) copyVerdict(ctx context.Context, pod, from *corev1.Pod) error {
	body, err := json.Marshal(struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Status   corev1.PodStatus  `json:"status"`
	}{
		metav1.ObjectMeta{UID: pod.UID, Annotations: map[string]string{names.Verdict: from.Annotations[names.Verdict]}},
		corev1.PodStatus{Conditions: []corev1.PodCondition{fixture.Condition(from)}},
	})
	if err != nil {
		return err
	}
	return p.patch(ctx, pod, body, "status")
}

func (p *plainClient) patch(ctx context.Context, pod *corev1.Pod, body []byte, subresource ...string) error {
	_, err := p.asInjector.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, body,
		metav1.PatchOptions{FieldManager: "readygate"}, subresource...)
	return err
}

func (p *plainClient) announce(pod, from *corev1.Pod) {
	condition := fixture.Condition(from)
	p.events.Event(pod, corev1.EventTypeNormal, condition.Reason, condition.Message)
}
