package bench

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"ready.io/readygate/hack/images"
	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/cluster"
	"ready.io/readygate/test/fixture"
)

// gate measures gates and kubectl init containers that wait side by side in real pods.
func (l *lab) gate() {
	n := l.latchNamespace()
	never := l.newLatch(n)
	// The kernel counts CPU time in steps of 10 ms, so one pod would be too few.
	each := scaled(10)
	// Every driver connects, in every round, to a server of another protocol.
	l.must(n.Create(l.ctx, fixture.Service("web"), l.Pod("web", nil, "serve")))
	const everyDriver = "postgres://web:80 mysql://web:80 redis://web:80 mongodb://web:80 amqp://web:80 kafka://web:80 grpc://web:80"
	for i := range each {
		l.must(n.Create(l.ctx,
			never.withKubectl(l.Pod(fmt.Sprint("kubectl-", i), nil)),
			l.Pod(fmt.Sprint("protocols-", i), fixture.Requires(everyDriver, initMode)),
			l.Pod(fmt.Sprint("gate-", i), fixture.Requires(never.requirement(), initMode))))
	}
	pods := l.awaitPods(n.Name, 3*each, sighting.initRunning)
	sampleAfter := func(wait time.Duration) (usage []cluster.Usage) {
		time.Sleep(wait)
		for _, pod := range pods {
			usage = append(usage, l.usage(pod.Pod, pod.Spec.InitContainers[0].Name))
		}
		return usage
	}
	watched := window(30 * time.Second)
	before := sampleAfter(3 * time.Second)
	after := sampleAfter(watched)
	resident, cpu := map[string][]float64{}, map[string]float64{}
	for i, pod := range pods {
		arm, _, _ := strings.Cut(pod.Name, "-")
		resident[arm] = append(resident[arm], mebibytes(after[i].RSS))
		cpu[arm] += 100 * (after[i].CPU - before[i].CPU).Seconds() / watched.Seconds() / float64(each)
	}

	gateSize := l.megabytes(images.GoBuild(l.ctx, "./cmd/gate", images.Options{}))
	protocolsSize := l.megabytes(images.GoBuild(l.ctx, "./cmd/gate-protocols", images.Options{}))
	kubectlSize := l.megabytes(tools.Path("kubectl"))
	l.Add("Gate: program", gateSize, "MB", report.AtMost(7.5))
	l.Add(fmt.Sprintf("Gate: resident, most of %d pods", each), slices.Max(resident["gate"]), "MiB", report.AtMost(10))
	l.Add("Gate: share of a core while waiting", cpu["gate"], "%", report.Under(0.1))
	l.Add("Gate with drivers: program", protocolsSize, "MB", report.AtMost(35))
	l.Add(fmt.Sprintf("Gate with drivers, all seven in use: resident, most of %d pods", each), slices.Max(resident["protocols"]), "MiB", report.AtMost(25))
	l.Add("kubectl: program", kubectlSize, "MB", nil)
	l.Add(fmt.Sprintf("kubectl: resident, most of %d pods", each), slices.Max(resident["kubectl"]), "MiB", nil)
	l.Add("kubectl: share of a core while waiting", cpu["kubectl"], "%", nil)
}

func (l *lab) megabytes(path string, err error) float64 {
	l.must(err)
	info, err := os.Stat(path)
	l.must(err)
	return float64(info.Size()) / 1e6
}
