package main

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/bench/stats"
	"ready.io/readygate/test/fixture"
)

type command struct {
	args        func(latch) []string
	late, ready []float64
}

// cli times `kubectl ready wait` and `kubectl wait` to their exit. Both start through kubectl.
func (r *run) cli(ctx context.Context) error {
	n, err := r.NewNamespace(ctx)
	if err != nil {
		return err
	}
	ours := &command{args: func(l latch) []string { return []string{"ready", "wait", l.requirement(), "--namespace", n.Name} }}
	theirs := &command{args: latch.kubectlWait}
	// The first round fills kubectl's discovery cache, and is dropped.
	for round := range r.scaled(40) + 1 {
		if err := r.interleave(
			func() error { return r.timeCommand(ctx, n, fmt.Sprint("ours-", round), ours) },
			func() error { return r.timeCommand(ctx, n, fmt.Sprint("theirs-", round), theirs) },
		); err != nil {
			return err
		}
	}
	compare := func(group string, ours, theirs []float64, target float64) {
		r.Add(group+": median of `kubectl ready wait`", stats.Median(ours), "ms", report.AtMost(target))
		r.AddRatio(group+": against `kubectl wait`", ours, theirs, nil)
		r.AddSeries(group, "`kubectl ready wait`", "ms", ours)
		r.AddSeries(group, "`kubectl wait`", "ms", theirs)
	}
	compare("Dependency turns ready", ours.late[1:], theirs.late[1:], 100)
	compare("Already ready", ours.ready[1:], theirs.ready[1:], 300)
	return nil
}

func (r *run) timeCommand(ctx context.Context, n *fixture.Namespace, name string, c *command) error {
	l, err := newLatch(ctx, n, name)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var output bytes.Buffer
	cmd := r.Command(ctx, "kubectl", c.args(l)...)
	cmd.Stdout, cmd.Stderr = &output, &output
	exited := make(chan error, 1)
	go func() { exited <- cmd.Run() }()
	select {
	case <-exited:
		return fmt.Errorf("%s did not wait:\n%s", cmd, &output)
	case <-time.After(300*time.Millisecond + r.random.upTo(100*time.Millisecond)):
	}
	opened, err := l.open(ctx)
	if err != nil {
		return err
	}
	if err := <-exited; err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, &output)
	}
	c.late = append(c.late, milliseconds(time.Since(opened)))

	began := time.Now()
	_, err = r.Run(ctx, "kubectl", c.args(l)...)
	c.ready = append(c.ready, milliseconds(time.Since(began)))
	return err
}
