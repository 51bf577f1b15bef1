package bench

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/test/cluster"
	"ready.io/readygate/test/fixture"
)

// sumOf adds up the series of a metric on a page of Prometheus text.
func sumOf(page []byte, metric string) (sum float64) {
	for line := range strings.Lines(string(page)) {
		if strings.HasPrefix(line, metric) {
			fields := strings.Fields(line)
			value, _ := strconv.ParseFloat(fields[len(fields)-1], 64)
			sum += value
		}
	}
	return sum
}

// apiServerCPU is in seconds since its start.
func (l *lab) apiServerCPU() float64 {
	page, err := l.Clientset.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(l.ctx)
	l.must(err)
	return sumOf(page, "process_cpu_seconds_total")
}

// awaitCalm returns once the API server has digested a burst, and uses less than a quarter of a core.
func (l *lab) awaitCalm() {
	const interval = 2 * time.Second
	for range patience / interval {
		before := l.apiServerCPU()
		time.Sleep(interval)
		if l.apiServerCPU()-before < interval.Seconds()/4 {
			return
		}
	}
	l.b.Fatal("the API server does not calm down")
}

func (l *lab) findReplicas(ctx context.Context) error {
	lease, err := l.api.CoordinationV1().Leases(fixture.ReleaseNamespace).Get(ctx, fixture.Release, metav1.GetOptions{})
	if err != nil {
		return err
	}
	pods, err := l.api.CoreV1().Pods(fixture.ReleaseNamespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var leader, standby *corev1.Pod
	for _, pod := range pods.Items {
		switch status := fixture.Status(&pod, "injector"); {
		case status.RestartCount > 0:
			return fixture.Final(fmt.Errorf("%s has restarted", pod.Name))
		case !status.Ready || pod.DeletionTimestamp != nil:
		case lease.Spec.HolderIdentity != nil && strings.HasPrefix(*lease.Spec.HolderIdentity, pod.Name):
			leader = &pod
		default:
			standby = &pod
		}
	}
	if leader == nil || standby == nil {
		return errors.New("the injector has no leader with a ready standby")
	}
	l.leader, l.standby = leader, standby
	return nil
}

func (l *lab) usage(pod *corev1.Pod, container string) cluster.Usage {
	usage, err := l.Cluster.Usage(l.ctx, pod, container)
	l.must(err)
	return usage
}

func (l *lab) leaderUsage() cluster.Usage { return l.usage(l.leader, "injector") }

func mebibytes(bytes int64) float64 { return float64(bytes) / (1 << 20) }

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
