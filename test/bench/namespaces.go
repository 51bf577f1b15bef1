package main

import (
	"context"
	"fmt"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/bench/stats"
	"ready.io/readygate/test/fixture"
)

const (
	manyNamespaces = 2000
	// unrelatedTarget is in requests for each change.
	unrelatedTarget = 10
)

// namespaces gives each of thousands a requirement of its own.
func (r *run) namespaces(ctx context.Context) error {
	idleWatches, err := r.read(ctx, openWatches)
	if err != nil {
		return err
	}
	p := &profiles{run: r, requirement: editorCanAct}
	var alone []float64
	for range r.scaled(100) {
		if err := p.grantNewcomer(ctx, &alone); err != nil {
			return err
		}
	}
	r.AddSeries("One namespace", "grant to release", "ms", alone)

	for _, size := range r.bothSizes(manyNamespaces) {
		group := thousands(size) + " namespaces"
		if err := p.growTo(ctx, size); err != nil {
			return err
		}
		if err := r.awaitCalm(ctx); err != nil {
			return err
		}
		watches, err := r.read(ctx, openWatches)
		if err != nil {
			return err
		}
		r.Add(group+": watches added", watches-idleWatches, "", report.AtMost(50))
		var first, last, newcomer []float64
		for range max(1, min(len(alone), size/8)) {
			if err := r.interleave(
				func() error { return p.grant(ctx, 0, &first) },
				func() error { return p.grantLast(ctx, &last) },
				func() error { return p.grantNewcomer(ctx, &newcomer) },
			); err != nil {
				return err
			}
		}
		for _, arm := range []struct {
			name  string
			times []float64
		}{{"the first", first}, {"the last", last}, {"a newcomer", newcomer}} {
			r.Add(fmt.Sprintf("%s: p99 of %s, against one namespace", group, arm.name), stats.P99(arm.times)/stats.P99(alone), "×", report.AtMost(3))
			r.AddSeries(group, arm.name, "ms", arm.times)
		}
		r.Add(group+": slowest p99", max(stats.P99(first), stats.P99(last), stats.P99(newcomer)), "ms", report.Under(1000))
		if err := p.growTo(ctx, size); err != nil {
			return err
		}
		if err := p.restartAndDisturb(ctx, group); err != nil {
			return err
		}
	}
	return nil
}

func (p *profiles) grantLast(ctx context.Context, times *[]float64) error {
	return p.grant(ctx, len(p.waiting)-1, times)
}

// restartAndDisturb has a new leader take over, and then makes changes that concern none of the waiting pods.
func (p *profiles) restartAndDisturb(ctx context.Context, group string) error {
	before, err := p.leaderUsage(ctx)
	if err != nil {
		return err
	}
	began := time.Now()
	if err := p.replaceLeader(ctx, len(p.waiting)); err != nil {
		return err
	}
	p.Add(group+": a new leader has checked them all after", time.Since(began).Seconds(), "s", nil)
	for _, change := range []struct {
		name   string
		count  int
		create func(name string) error
	}{
		{"binding", 30, func(name string) error { return p.bindElsewhere(ctx, name) }},
		{"binding for all accounts", 10, func(name string) error {
			return p.bindEverywhere(ctx, name, "system:discovery", rbacv1.Subject{Kind: rbacv1.GroupKind, Name: "system:serviceaccounts"})
		}},
		{"CRD", 5, func(name string) error {
			return p.Client.Create(ctx, fixture.CRD("Widget", "widgets", name+".example.com", "v1"))
		}},
	} {
		requests, err := p.requestsForEach(ctx, change.count, change.create)
		if err != nil {
			return err
		}
		p.Add(fmt.Sprintf("%s: requests for an unrelated %s", group, change.name), requests, "", report.AtMost(unrelatedTarget))
	}
	after, err := p.leaderUsage(ctx)
	p.Add(group+": peak memory of either leader", mebibytes(max(before.PeakRSS, after.PeakRSS)), "MiB", report.AtMost(100))
	return err
}

// requestsForEach is what one of several creations adds to the requests that the injector makes anyway.
func (r *run) requestsForEach(ctx context.Context, count int, create func(name string) error) (float64, error) {
	const window = 3 * time.Second
	usual, err := r.requestRate(ctx, window)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	requests, err := r.during(ctx, accountRequests, func() error {
		for range count {
			if err := create(r.newName()); err != nil {
				return err
			}
		}
		return pause(ctx, window)
	})
	return max(0, requests-usual*time.Since(began).Seconds()) / float64(count), err
}
