package gates_test

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"ready.io/readygate/pkg/gates"
)

func ago(d time.Duration) string { return time.Now().Add(-d).UTC().Format(time.RFC3339) }

// restarted is the status of a Ready container that has just been started again, after a run of this length.
func restarted(name string, lastRun time.Duration, exit string) string {
	end := time.Now().UTC().Add(-10 * time.Second)
	return fmt.Sprintf(`[{name: %s, image: app, imageID: '', ready: true, restartCount: 2, state: {running: {startedAt: '%s'}},
		lastState: {terminated: {%s, startedAt: '%s', finishedAt: '%s'}}}]`, name, ago(0), exit, end.Add(-lastRun).Format(time.RFC3339), end.Format(time.RFC3339))
}

const (
	exit1     = "exitCode: 1, reason: Error"
	daemonsUp = "observedGeneration: 1, desiredNumberScheduled: 1, updatedNumberScheduled: 1, numberAvailable: 1"
)

func TestAPodThatHasJustCrashedDoesNotCount(t *testing.T) {
	t.Parallel()
	for kind, c := range map[string]struct {
		status       string
		requirements []string
	}{
		"Deployment":  {oneReplicaUp, []string{"deployment:x", "deployment:x min=1", "deployment:*", "namespace:$NS", "pod:x-1", "pod:app=x", "pod:app=x min=all", "pod:*"}},
		"StatefulSet": {oneReplicaUp, []string{"statefulset:x", "object:statefulsets/x"}},
		"DaemonSet":   {daemonsUp, []string{"daemonset:x", "daemonset:x node=same"}},
	} {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t)
			workload := w.workload(kind, "x", "")
			w.status(workload, "%s", c.status)
			pod := w.readyPodOf(workload, "x-1", "node-1")
			for _, requirement := range c.requirements {
				w.status(pod, "containerStatuses: %s", restarted("app", time.Minute, exit1))
				first := w.held(requirement, "RecentlyCrashed", "container app of pod x-1 ended with exit code 1")
				assert.Contains(t, first.Hint, "logs x-1 -c app --previous")
				assert.Equal(t, first.Message, w.after(5*time.Second).held(requirement, "RecentlyCrashed").Message)
				w.after(32 * time.Second).released(requirement)
			}
		})
	}
}

func TestHowLongAContainerMustRunAfterItsLastRun(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		lastRun time.Duration
		exit    string
		needed  time.Duration
	}{
		"a crash at once":           {0, exit1, 5 * time.Second},
		"a crash after some time":   {8 * time.Second, exit1, 21 * time.Second},
		"a crash after a day":       {24 * time.Hour, "exitCode: 137, reason: OOMKilled", 30 * time.Second},
		"a loop of clean exits":     {3 * time.Second, "exitCode: 0, reason: Completed", 11 * time.Second},
		"a node that was reset":     {time.Minute, "exitCode: 255, reason: Unknown", 0},
		"a node that was shut down": {time.Hour, "exitCode: 143, reason: Error", 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			pod := w.pod("x-1", "")
			w.status(pod, "%s, containerStatuses: %s", isReady, restarted("app", c.lastRun, c.exit))
			var stored corev1.Pod
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(pod.Object, &stored))
			started := stored.Status.ContainerStatuses[0].State.Running.StartedAt
			if c.needed > 0 {
				w.at(started.Add(c.needed-time.Second)).held("pod:x-1", "RecentlyCrashed")
			}
			w.at(started.Add(c.needed)).released("pod:x-1")
		})
	}
}

// stopped is a cluster whose clock stands still.
type stopped struct {
	gates.Reader
	now time.Time
}

func (s stopped) ServerTime() time.Time { return s.now }

func (w *world) at(now time.Time) *world {
	then := *w
	then.cluster = stopped{w.cluster, now}
	return &then
}

func TestASidecarsCrashCountsAndASpareReplicasDoesNot(t *testing.T) {
	w := newWorld(t)
	d := w.create("apps/v1 Deployment x", "spec: {replicas: 2, %s}", podTemplate)
	w.replicas(d, 2, 2, 2)
	w.readyPodOf(d, "x-1", "node-1")
	meshed := w.create("v1 Pod x-2", "metadata: {labels: {app: x}}, spec: {initContainers: [{name: proxy, image: proxy, restartPolicy: Always}], %s}", containers)
	w.status(meshed, "%s, initContainerStatuses: %s", isReady, restarted("proxy", time.Minute, exit1))
	for _, requirement := range []string{"deployment:x", "pod:app=x min=2"} {
		w.held(requirement, "RecentlyCrashed", "container proxy of pod x-2")
		w.after(time.Minute).released(requirement)
	}
	w.released("deployment:x min=1")
	w.released("pod:app=x")
}

// podLists counts the lists of pods.
type podLists struct {
	gates.Reader
	count *atomic.Int32
}

func (p podLists) List(ctx context.Context, o gates.Objects, each func([]byte) error) error {
	if o.Resource.Resource == "pods" {
		p.count.Add(1)
	}
	return p.Reader.List(ctx, o, each)
}

// podsUnreadable fails each list of pods.
type podsUnreadable struct{ gates.Reader }

func (p podsUnreadable) List(ctx context.Context, o gates.Objects, each func([]byte) error) error {
	if o.Resource.Resource == "pods" {
		return io.ErrUnexpectedEOF
	}
	return p.Reader.List(ctx, o, each)
}

func TestAnEndpointThatHasJustCrashedDoesNotCount(t *testing.T) {
	w := newWorld(t)
	w.create("v1 Service svc", "spec: {selector: {app: x}, ports: [{port: 443}]}")
	w.webhook("Validating", hookAtService("hook", newAuthority(t).bundle(), unusedRule))
	w.status(w.pod("x-1", "app: x"), "%s, containerStatuses: %s", isReady, restarted("app", time.Minute, exit1))
	slice := w.slice("a", "IPv4", "{port: 443}", endpoint("192.0.2.1", "x-1", ""))
	for _, requirement := range []string{"service:svc", "webhook:$NS probe=endpoints"} {
		w.fromCommandLine().held(requirement, "RecentlyCrashed", "container app of pod x-1 ended with exit code 1")
		w.after(time.Minute).released(requirement)
	}
	cutOff := w.after(10 * time.Second)
	cutOff.cluster = podsUnreadable{cutOff.cluster}
	assert.Contains(t, cutOff.check("service:svc").Message, io.ErrUnexpectedEOF.Error())

	stranger := *w
	stranger.waiter.Namespace = "elsewhere"
	assert.NotContains(t, stranger.held("service:$NS/svc", "RecentlyCrashed").Message, "x-1")

	w.status(w.pod("x-2", "app: x"), isReady)
	w.patch(slice, "endpoints: [%s, %s]", endpoint("192.0.2.1", "x-1", ""), endpoint("192.0.2.2", "x-2", ""))
	w.released("service:svc")
	w.held("service:svc min=2", "RecentlyCrashed")

	var lists atomic.Int32
	w.backdate(slice, time.Hour)
	w.cluster = podLists{w.cluster, &lists}
	w.released("service:svc")
	assert.Zero(t, lists.Load(), "a Service that has long been stable costs no list of pods")
}

func TestALargeSetFindsACrashWithoutAListForEachWorkload(t *testing.T) {
	w := newWorld(t)
	const workloads = 30
	var objects []object
	for i := range workloads {
		name := fmt.Sprintf("x%d", i)
		d := w.create("apps/v1 Deployment "+name, "spec: {selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {%[2]s}}}", name, containers)
		w.status(d, oneReplicaUp)
		objects = append(objects, d)
	}
	w.status(w.pod("x29", "app: x29"), "%s, containerStatuses: %s", isReady, restarted("app", time.Minute, exit1))
	var lists atomic.Int32
	w.cluster = podLists{w.cluster, &lists}
	assert.Equal(t, "RecentlyCrashed", reasons(w.checkSet(objects...))[w.expand("deployment:$NS/x29")])
	assert.Less(t, int(lists.Load()), workloads/2)
}
