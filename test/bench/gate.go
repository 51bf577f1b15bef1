package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/hack/images"
	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/cluster"
	"ready.io/readygate/test/fixture"
)

// gate measures gates and kubectl init containers that wait side by side in real pods.
func (r *run) gate(ctx context.Context) error {
	n, err := r.latchNamespace(ctx)
	if err != nil {
		return err
	}
	l, err := newLatch(ctx, n, "never")
	if err != nil {
		return err
	}
	// The kernel counts CPU time in steps of 10 ms, so one pod would be too few.
	each := r.scaled(10)
	// Every driver connects, in every round, to a server of another protocol.
	if err := n.Create(ctx, fixture.Service("web"), r.Pod("web", nil, "serve")); err != nil {
		return err
	}
	const everyDriver = "postgres://web:80 mysql://web:80 redis://web:80 mongodb://web:80 amqp://web:80 kafka://web:80 grpc://web:80"
	if err := r.createPods(ctx, n.Name, 3*each, func(i int) *corev1.Pod {
		switch i % 3 {
		case 0:
			return l.withKubectl(r.Pod(fmt.Sprint("kubectl-", i), nil))
		case 1:
			return r.Pod(fmt.Sprint("protocols-", i), fixture.Requires(everyDriver, "init"))
		}
		return r.Pod(fmt.Sprint("gate-", i), fixture.Requires(l.requirement(), "init"))
	}); err != nil {
		return err
	}
	pods, err := r.pods.awaitCount(ctx, n.Name, 3*each, sighting.initRunning)
	if err != nil {
		return err
	}
	var samples [2][]cluster.Usage
	window := r.window(30 * time.Second)
	for i, wait := range []time.Duration{3 * time.Second, window} {
		if err := pause(ctx, wait); err != nil {
			return err
		}
		for _, pod := range pods {
			usage, err := r.Cluster.Usage(ctx, pod.Pod, pod.Spec.InitContainers[0].Name)
			if err != nil {
				return err
			}
			samples[i] = append(samples[i], usage)
		}
	}
	resident, cpu := map[string][]float64{}, map[string]float64{}
	for i, pod := range pods {
		arm, _, _ := strings.Cut(pod.Name, "-")
		resident[arm] = append(resident[arm], mebibytes(samples[1][i].RSS))
		cpu[arm] += 100 * (samples[1][i].CPU - samples[0][i].CPU).Seconds() / window.Seconds() / float64(each)
	}

	gateSize, err := megabytes(images.GoBuild(ctx, "./cmd/gate", images.Options{}))
	if err != nil {
		return err
	}
	protocolsSize, err := megabytes(images.GoBuild(ctx, "./cmd/gate-protocols", images.Options{}))
	if err != nil {
		return err
	}
	kubectlSize, err := megabytes(tools.Path("kubectl"))
	if err != nil {
		return err
	}
	r.Add("Gate: program", gateSize, "MB", report.AtMost(7))
	r.Add(fmt.Sprintf("Gate: resident, most of %d pods", each), slices.Max(resident["gate"]), "MiB", report.AtMost(10))
	r.Add("Gate: share of a core while waiting", cpu["gate"], "%", report.Under(0.1))
	r.Add("Gate with drivers: program", protocolsSize, "MB", report.AtMost(35))
	r.Add(fmt.Sprintf("Gate with drivers, all seven in use: resident, most of %d pods", each), slices.Max(resident["protocols"]), "MiB", report.AtMost(25))
	r.Add("kubectl: program", kubectlSize, "MB", nil)
	r.Add(fmt.Sprintf("kubectl: resident, most of %d pods", each), slices.Max(resident["kubectl"]), "MiB", nil)
	r.Add("kubectl: share of a core while waiting", cpu["kubectl"], "%", nil)
	return r.removePods(ctx, n.Name)
}

func megabytes(path string, err error) (float64, error) {
	if err != nil {
		return 0, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return float64(info.Size()) / 1e6, nil
}
