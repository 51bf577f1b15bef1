package main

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

// Counters of the API server, which sees what really arrives.
var (
	// The cluster's daemons and the benchmark use certificates, so with no other pod running these are the injector's.
	// Those for its Lease have a flow schema of their own.
	accountRequests = counter{"apiserver_flowcontrol_dispatched_requests_total", `flow_schema="service-accounts"`}
	webhookCalls    = counter{"apiserver_admission_webhook_request_total", `name="pods.ready.io"`}
	openWatches     = counter{"apiserver_longrunning_requests", `verb="WATCH"`}
	apiServerCPU    = counter{name: "process_cpu_seconds_total"}
)

type counter struct{ name, label string }

func (l *lab) read(ctx context.Context, c counter) (float64, error) {
	page, err := l.Clientset.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return 0, err
	}
	return c.sumIn(page)
}

// answerTime is the mean time, in milliseconds, that the two replicas have spent on an admission request.
func (l *lab) answerTime(ctx context.Context) (float64, error) {
	var pages []byte
	for _, replica := range []*corev1.Pod{l.leader, l.standby} {
		page, err := l.Clientset.CoreV1().Pods(replica.Namespace).ProxyGet("http", replica.Name, "8080", "/metrics", nil).DoRaw(ctx)
		if err != nil {
			return 0, err
		}
		pages = append(pages, page...)
	}
	seconds, sumErr := counter{name: "readygate_admission_seconds_sum"}.sumIn(pages)
	count, countErr := counter{name: "readygate_admission_seconds_count"}.sumIn(pages)
	return 1000 * seconds / count, errors.Join(sumErr, countErr)
}

func (c counter) sumIn(page []byte) (float64, error) {
	sum, found := 0.0, false
	for line := range strings.Lines(string(page)) {
		if strings.HasPrefix(line, c.name) && strings.Contains(line, c.label) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			if err != nil {
				return 0, err
			}
			sum, found = sum+value, true
		}
	}
	if !found {
		return 0, fmt.Errorf("there is no metric %s{%s}", c.name, c.label)
	}
	return sum, nil
}

// during returns how much a counter grows while work runs.
func (l *lab) during(ctx context.Context, c counter, work func() error) (float64, error) {
	before, err := l.read(ctx, c)
	if err == nil {
		err = work()
	}
	if err != nil {
		return 0, err
	}
	after, err := l.read(ctx, c)
	return after - before, err
}

// requestRate is the injector's requests a second, from both replicas.
func (l *lab) requestRate(ctx context.Context, window time.Duration) (float64, error) {
	var elapsed time.Duration
	began := time.Now()
	requests, err := l.during(ctx, accountRequests, func() error {
		defer func() { elapsed = time.Since(began) }()
		return pause(ctx, window)
	})
	return requests / elapsed.Seconds(), err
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
		case !status.Ready:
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

// replaceLeader deletes the leader, and returns once the standby leads and has made that many evaluations.
func (l *lab) replaceLeader(ctx context.Context, evaluations int) error {
	old := l.leader
	if err := l.api.CoreV1().Pods(old.Namespace).Delete(ctx, old.Name, metav1.DeleteOptions{}); err != nil {
		return err
	}
	return fixture.Await(ctx, "a new leader", func(ctx context.Context) error {
		if err := l.findReplicas(ctx); err != nil || l.leader.UID == old.UID || l.standby.UID == old.UID {
			return errors.Join(err, errors.New("the old one is still there"))
		}
		page, err := l.Clientset.CoreV1().Pods(old.Namespace).ProxyGet("http", l.leader.Name, "8080", "/metrics", nil).DoRaw(ctx)
		if made, _ := (counter{name: "readygate_evaluations_total"}).sumIn(page); err == nil && int(made) < evaluations {
			return fmt.Errorf("it has made %.0f evaluations", made)
		}
		return err
	})
}

// awaitCalm returns once the API server has digested a burst, and uses less than a quarter of a core.
func (l *lab) awaitCalm(ctx context.Context) error {
	const window = 2 * time.Second
	return fixture.Await(ctx, "the API server to calm down", func(ctx context.Context) error {
		used, err := l.during(ctx, apiServerCPU, func() error { return pause(ctx, window) })
		if err == nil && used > window.Seconds()/4 {
			return fmt.Errorf("it used %.2f s of CPU time in %s", used, window)
		}
		return err
	})
}

func (l *lab) leaderUsage(ctx context.Context) (cluster.Usage, error) {
	return l.Cluster.Usage(ctx, l.leader, "injector")
}

func mebibytes(bytes int64) float64 { return float64(bytes) / (1 << 20) }

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
