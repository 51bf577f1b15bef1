package main

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"ready.io/readygate/pkg/ready"
	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/bench/stats"
	"ready.io/readygate/test/fixture"
)

// routeClient waits for a dependency, with or without waiting for its route, and returns when that ended.
type routeClient struct {
	name string
	wait func(ctx context.Context, n *fixture.Namespace, hook string, route bool) (time.Time, error)
}

func (r *run) routeClients() []routeClient {
	alone := map[bool]string{false: " probe=handshake"}
	inGo := func(ctx context.Context, o ready.Options, requirement string) (time.Time, error) {
		err := o.Wait(ctx, r.Config, requirement)
		return time.Now(), err
	}
	return []routeClient{
		{"`webhook:` from Go", func(ctx context.Context, n *fixture.Namespace, hook string, route bool) (time.Time, error) {
			return inGo(ctx, ready.Options{Namespace: n.Name}, hook+alone[route])
		}},
		{"`service:` from Go", func(ctx context.Context, n *fixture.Namespace, _ string, route bool) (time.Time, error) {
			return inGo(ctx, ready.Options{Namespace: n.Name, RouteDelay: map[bool]time.Duration{false: -1}[route]}, "service:"+fixture.WebhookServer)
		}},
		{"`webhook:` on a pod", func(ctx context.Context, n *fixture.Namespace, hook string, route bool) (time.Time, error) {
			pod := r.unscheduled("", fixture.Requires(hook+alone[route], scheduling))
			pod.GenerateName = "held-"
			if err := n.Create(ctx, pod); err != nil {
				return time.Time{}, err
			}
			seen, err := r.pods.await(ctx, pod, sighting.released)
			return seen.verdictAt, err
		}},
	}
}

// route measures what waiting for a route costs, against the same check without that.
func (r *run) route(ctx context.Context) error {
	clients := r.routeClients()
	old, err := r.NewNamespace(ctx)
	if err != nil {
		return err
	}
	oldRace, err := fixture.LateWebhookRoute(ctx, old)
	if err != nil {
		return err
	}
	if err := oldRace.Stages[0].Mend(ctx); err != nil {
		return err
	}
	longReady := time.Now().Add(time.Minute)

	added := make([][]float64, len(clients))
	for range r.scaled(20) {
		if err := r.timeFreshRoute(ctx, clients, added); err != nil {
			return err
		}
	}
	if err := pause(ctx, time.Until(longReady)); err != nil {
		return err
	}
	for i, c := range clients {
		r.Add("Just ready, "+c.name+": median delay added", stats.Median(added[i]), "ms", nil)
		r.AddSeries("Just ready, delay added", c.name, "ms", added[i])
		times := map[bool][]float64{}
		arm := func(route bool) func() error {
			return func() error {
				began := time.Now()
				ended, err := c.wait(ctx, old, oldRace.Requirements[0], route)
				times[route] = append(times[route], milliseconds(ended.Sub(began)))
				return err
			}
		}
		for range r.scaled(100) {
			if err := r.interleave(arm(true), arm(false)); err != nil {
				return err
			}
		}
		more := func(a, b []float64) float64 { return stats.Median(a) - stats.Median(b) }
		r.AddComparison("Ready for a minute, "+c.name+": median delay added", times[true], times[false], more, "ms", report.AtMost(10))
		r.AddSeries("Ready for a minute, whole wait", c.name, "ms", times[true])
	}
	return nil
}

// timeFreshRoute has every client wait in both ways for the same pod to turn Ready.
func (r *run) timeFreshRoute(ctx context.Context, clients []routeClient, added [][]float64) error {
	n, err := r.NewNamespace(ctx)
	if err != nil {
		return err
	}
	race, err := fixture.LateWebhookRoute(ctx, n)
	if err != nil {
		return err
	}
	ended := make([][2]time.Time, len(clients))
	var waits errgroup.Group
	for i, c := range clients {
		for arm, route := range []bool{true, false} {
			waits.Go(func() (err error) {
				ended[i][arm], err = c.wait(ctx, n, race.Requirements[0], route)
				return err
			})
		}
	}
	if err := errors.Join(pause(ctx, 500*time.Millisecond+r.random.upTo(time.Second)), race.Stages[0].Mend(ctx), waits.Wait()); err != nil {
		return err
	}
	for i := range clients {
		added[i] = append(added[i], milliseconds(ended[i][0].Sub(ended[i][1])))
	}
	return r.clear(ctx, n)
}
