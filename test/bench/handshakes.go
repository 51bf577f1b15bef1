package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/test/fixture"
)

// handshakesAtOnce is how many webhook pods start together.
const handshakesAtOnce = 10

// timeHandshakes has webhooks begin to listen, which no object shows. The change's time is from the server's log.
func (r *run) timeHandshakes(ctx context.Context, count int, times *[]float64) error {
	type hook struct {
		n    *fixture.Namespace
		race *fixture.Race
		pod  *corev1.Pod
	}
	hooks := make([]hook, count)
	if err := inParallel(ctx, count, count, func(ctx context.Context, i int) (err error) {
		h := &hooks[i]
		if h.n, err = r.NewNamespace(ctx); err != nil {
			return err
		}
		if h.race, err = fixture.DeafWebhook(ctx, h.n); err != nil {
			return err
		}
		h.pod, err = r.hold(ctx, h.n, "held", h.race.Requirements[0])
		return err
	}); err != nil {
		return err
	}
	// Polling is at its slowest of the first minute after a second or so.
	if err := pause(ctx, 2*time.Second); err != nil {
		return err
	}
	for _, h := range hooks {
		if err := pause(ctx, r.random.upTo(300*time.Millisecond)); err != nil {
			return err
		}
		if err := h.race.Stages[0].Mend(ctx); err != nil {
			return err
		}
		if _, err := r.pods.await(ctx, h.pod, sighting.released); err != nil {
			return err
		}
		listening, err := listeningSince(ctx, h.n)
		if err != nil {
			return err
		}
		if err := r.noteVerdict(ctx, h.pod, listening, times); err != nil {
			return err
		}
	}
	for _, h := range hooks {
		if err := r.clear(ctx, h.n); err != nil {
			return err
		}
	}
	for _, h := range hooks {
		if err := r.removePods(ctx, h.n.Name); err != nil {
			return err
		}
	}
	return nil
}

func listeningSince(ctx context.Context, n *fixture.Namespace) (time.Time, error) {
	server, err := n.AwaitPodOf(ctx, fixture.WebhookServer)
	if err != nil {
		return time.Time{}, err
	}
	log, err := n.Env.Clientset.CoreV1().Pods(n.Name).GetLogs(server, &corev1.PodLogOptions{Timestamps: true}).DoRaw(ctx)
	if err != nil {
		return time.Time{}, err
	}
	for line := range strings.Lines(string(log)) {
		if stamp, found := strings.CutSuffix(line, " listening\n"); found {
			return time.Parse(time.RFC3339Nano, stamp)
		}
	}
	return time.Time{}, fmt.Errorf("a pod was released, but %s/%s is not listening", n.Name, server)
}
