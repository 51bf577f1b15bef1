package bench

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/bench/stats"
	"ready.io/readygate/test/fixture"
)

// installsAtOnce keeps two cores busy.
const installsAtOnce = 4

// way is one way to wait for a bundle.
type way struct {
	name string
	wait func(context.Context, *fixture.Bundle) error
	ours bool
}

var (
	waitForFiles = way{"`kubectl ready wait -f`", func(ctx context.Context, b *fixture.Bundle) error {
		_, err := b.Run(ctx, "kubectl-ready", append([]string{"wait"}, b.Flags()...)...)
		return err
	}, true}
	waitForHelm = way{"`kubectl ready wait helm:`", func(ctx context.Context, b *fixture.Bundle) error {
		_, err := b.Run(ctx, "kubectl-ready", "wait", "helm:default/"+b.Name)
		return err
	}, true}
	kubectlWaits = way{"`kubectl wait` for Available", func(ctx context.Context, b *fixture.Bundle) error {
		_, err := b.Run(ctx, "kubectl", "wait", "--for=condition=Available", "deployment", "--all", "--namespace", b.Name, "--timeout=5m")
		return err
	}, false}
	helmWaits = way{"`helm install --wait`", func(ctx context.Context, b *fixture.Bundle) error { return b.Install(ctx, "--wait") }, false}
)

// installs installs an operator, waits, and at once creates its first object.
func (l *lab) installs() {
	var mu sync.Mutex
	failed, seconds := map[string]int{}, map[string][]float64{}
	try := func(ctx context.Context, b *fixture.Bundle, w way, began time.Time) error {
		if err := w.wait(ctx, b); err != nil {
			return err
		}
		took := time.Since(began)
		err := b.CreateWidget(ctx)
		if err != nil && w.ours {
			log.Printf("The first create failed after %s: %v", w.name, err)
		}
		mu.Lock()
		defer mu.Unlock()
		seconds[w.name] = append(seconds[w.name], took.Seconds())
		if err != nil {
			failed[w.name]++
		}
		return nil
	}
	rounds := scaled(100)
	err := inParallel(l.ctx, 3*rounds, installsAtOnce, func(ctx context.Context, i int) error {
		b, err := l.NewBundle()
		if err != nil {
			return err
		}
		began, ways := time.Now(), []way{helmWaits}
		switch i % 3 {
		case 0:
			ways, err = []way{waitForFiles, kubectlWaits}, b.Apply(ctx, fixture.OperatorFiles()...)
		case 1:
			ways, err = []way{waitForHelm}, b.Install(ctx)
		}
		if err == nil {
			err = inParallel(ctx, len(ways), len(ways), func(ctx context.Context, j int) error { return try(ctx, b, ways[j], began) })
		}
		if (i+1)%30 == 0 {
			log.Printf("%d of %d installs", i+1, 3*rounds)
		}
		return errors.Join(err, b.Delete(ctx))
	})
	l.must(err)
	for _, w := range []way{waitForFiles, waitForHelm, kubectlWaits, helmWaits} {
		var target *report.Target
		if w.ours {
			target = report.AtMost(0)
		}
		l.Add(fmt.Sprintf("First creates that failed, of %d, after %s", rounds, w.name), float64(failed[w.name]), "", target)
		l.AddSeries("Install and wait", w.name, "s", seconds[w.name])
	}
	l.overshoot()
}

// overshoot measures how long wait -f goes on once an install is usable. It has rounds of its own,
// because the client that looks for that moment would warm the way for a first create.
func (l *lab) overshoot() {
	late := make([]float64, scaled(40))
	l.must(inParallel(l.ctx, len(late), installsAtOnce/2, func(ctx context.Context, i int) error {
		b, err := l.NewBundle()
		if err != nil {
			return err
		}
		var ended [2]time.Time
		waits := [2]func(context.Context, *fixture.Bundle) error{waitForFiles.wait, l.pollUntilUsable}
		if err = b.Apply(ctx, fixture.OperatorFiles()...); err == nil {
			err = inParallel(ctx, len(waits), len(waits), func(ctx context.Context, j int) error {
				defer func() { ended[j] = time.Now() }()
				return waits[j](ctx, b)
			})
		}
		late[i] = ended[0].Sub(ended[1]).Seconds()
		return errors.Join(err, b.Delete(ctx))
	}))
	l.Add("Median wait past the moment at which the operator is available and a create works", stats.Median(late), "s", report.AtMost(0.5))
}

func (l *lab) pollUntilUsable(ctx context.Context, b *fixture.Bundle) error {
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 5*time.Minute, true, func(ctx context.Context) (bool, error) {
		operator, err := l.Clientset.AppsV1().Deployments(b.Name).Get(ctx, "operator", metav1.GetOptions{})
		return err == nil && operator.Status.AvailableReplicas > 0 && b.CreateWidget(ctx) == nil, err
	})
}
