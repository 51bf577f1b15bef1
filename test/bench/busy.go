package main

import (
	"context"
	"errors"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/fixture"
)

// busy has a new leader take over thousands of namespaces, and release pods, while other programs want every core.
func (r *run) busy(ctx context.Context) error {
	p := &profiles{run: r, requirement: editorCanAct}
	if err := p.growTo(ctx, r.scaled(manyNamespaces)); err != nil {
		return err
	}
	spinning, stop := context.WithCancel(ctx)
	defer stop()
	for range 2 * runtime.NumCPU() {
		// Linux shares the cores among sessions, so each has its own. It ends with us, however we end.
		spinner := exec.CommandContext(spinning, "sh", "-c", "while kill -0 $PPID; do :; done")
		spinner.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if err := spinner.Start(); err != nil {
			return err
		}
		go func() { _ = spinner.Wait() }()
	}
	end := time.Now().Add(r.window(5 * time.Minute))
	if err := r.replaceLeader(ctx, 0); err != nil {
		return err
	}
	var times []float64
	stranded := 0
	for time.Now().Before(end) && len(p.waiting) > 0 {
		if err := p.grant(ctx, r.random.IntN(len(p.waiting)), &times); errors.Is(err, context.DeadlineExceeded) {
			stranded++
		} else if err := errors.Join(err, r.bindElsewhere(ctx, r.newName()), pause(ctx, time.Second)); err != nil {
			return err
		}
	}
	stop()
	logs, err := r.Run(ctx, "kubectl", "logs", "--namespace", fixture.ReleaseNamespace, "--selector=app.kubernetes.io/name=readygate", "--tail=-1")
	if err != nil {
		return err
	}
	r.Add("Leases lost", float64(strings.Count(logs, "No longer leading")), "", report.AtMost(0))
	r.Add("Pods stranded", float64(stranded), "", report.AtMost(0))
	if len(times) > 0 {
		r.AddSeries("Cores busy", "grant to release", "ms", times)
	}
	return r.findReplicas(ctx)
}
