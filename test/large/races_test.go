//go:build faults && linux

package large

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/test/cluster"
	"ready.io/readygate/test/fixture"
)

var (
	rounds      = flag.Int("rounds", 2, "how many times each race is run")
	only        = flag.String("races", "", "a regular expression for the names of the races to run")
	beginWithin = flag.Duration("begin-within", 24*time.Hour, "the time after which no more rounds are begun")
	atOnce      = flag.Int("at-once", 14, "how many rounds run side by side")
)

const (
	proxyPeriod = 10 * time.Second
	serverLag   = time.Second
	// longestStage is the most that a dependency stays in one broken state once the pods are held.
	longestStage = time.Second
	extraRounds  = 10
)

// The arms of a round, besides a pod in each mode.
const (
	commandLine = "command line"
	control     = "control"
)

var arms = []string{"init", "scheduling", commandLine, control}

// What makes a race's control fail.
const (
	laggingServer = "the lagging API server"
	slowProxy     = "the slow proxy"
	notWaiting    = "not waiting"
)

type raceKind struct {
	name  string
	setUp func(context.Context, *fixture.Namespace) (*fixture.Race, error)
	trap  string
	// oneWinner says that a client's success uses the dependency up, so each arm needs its own.
	oneWinner bool
}

var races = []raceKind{
	{name: "A binding, and its role's rules, come late", setUp: lateBinding, trap: laggingServer},
	{name: "A Ready webhook is not listening yet", setUp: fixture.DeafWebhook, trap: notWaiting},
	{name: "A webhook's route comes late", setUp: fixture.LateWebhookRoute, trap: slowProxy},
	{name: "A Service's route comes late", setUp: fixture.LateServiceRoute, trap: slowProxy},
	{name: "A CRD gets its version late", setUp: fixture.LateVersion, trap: laggingServer},
	{name: "A binding is deleted and recreated", setUp: fixture.LingeringBinding, trap: notWaiting, oneWinner: true},
	{name: "A controller reads discovery before its CRD", setUp: fixture.LateCRD, trap: laggingServer},
}

// lateBinding lets the race's CRD age. For its first five seconds the API server holds each create for two,
// by which time the lagging server would have caught up with the control.
func lateBinding(ctx context.Context, n *fixture.Namespace) (*fixture.Race, error) {
	race, err := fixture.LateBinding(ctx, n)
	time.Sleep(5 * time.Second)
	return race, err
}

// The injector and each dependency run on the first node. The clients run on the second, whose proxy is slow, and
// use its API server, which lags. The chart has its default values.
func TestOnTheSlowerNode(t *testing.T) {
	fast, slow := env.Cluster.Node, env.Cluster.Second
	kubectl(t, "cordon", slow.Name)
	require.NoError(t, env.Install(t.Context()))
	x := env.Test(t)
	c := clients{near: startRemote(x, fast), far: startRemote(x, slow)}
	require.NoError(t, errors.Join(slow.SlowProxy(t.Context(), proxyPeriod), env.Cluster.LagSecondAPIServer(t.Context(), serverLag)))
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		assert.NoError(t, errors.Join(slow.RestartDaemon(ctx, cluster.Proxy), env.Cluster.LagSecondAPIServer(ctx, 0)))
	})
	for name, test := range map[string]func(*testing.T, clients){
		"every client wins the founding races":            everyClientWinsTheRaces,
		"a local Service holds each pod for its own node": localServiceHoldsEachPodForItsOwnNode,
		"doctor explains the route delay":                 doctorExplainsTheRouteDelay,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}

func doctorExplainsTheRouteDelay(t *testing.T, _ clients) {
	assert.Contains(t, env.Test(t).Kubectl("ready", "doctor"), "12s, since kube-proxy may take 10s to write a rule, according to ConfigMap kube-system/kube-proxy")
}

// Unless its trap is notWaiting, the control waits until the same action works on the first node.
func everyClientWinsTheRaces(t *testing.T, c clients) {
	races := slices.DeleteFunc(slices.Clone(races), func(kind raceKind) bool { return !regexp.MustCompile(*only).MatchString(kind.name) })
	require.NotEmpty(t, races)
	var mu sync.Mutex
	run, failed, caught := map[string]int{}, map[[2]string]int{}, map[string]int{}
	var group errgroup.Group
	group.SetLimit(*atOnce)
	begin := func(kind raceKind, round int) {
		group.Go(func() error {
			ends, err := c.runRound(t.Context(), kind, round)
			if !assert.NoError(t, err, "%s, round %d", kind.name, round) {
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			run[kind.name]++
			for arm, err := range ends {
				if err == nil {
					continue
				}
				failed[[2]string{kind.name, arm}]++
				if arm == control && errors.Is(err, errAttempt) {
					caught[kind.trap]++
				} else {
					t.Errorf("%s, round %d, %s: %v", kind.name, round, arm, err)
				}
			}
			return nil
		})
	}
	for i, began := 0, time.Now(); i < *rounds*len(races) && time.Since(began) < *beginWithin; i++ {
		begin(races[i%len(races)], i/len(races))
	}
	_ = group.Wait()
	// A control can be lucky, and a race proves nothing until its trap has caught one. These rounds count like any other.
	for round := range extraRounds {
		for _, kind := range slices.DeleteFunc(slices.Clone(races), func(kind raceKind) bool { return caught[kind.trap] > 0 }) {
			begin(kind, round)
		}
		_ = group.Wait()
	}

	for _, kind := range races {
		line := fmt.Sprintf("%-45s failures in %d:", kind.name, run[kind.name])
		for _, arm := range arms {
			line += fmt.Sprintf("  %s %d", arm, failed[[2]string{kind.name, arm}])
		}
		t.Log(line)
	}
	for _, kind := range races {
		assert.Positive(t, caught[kind.trap], "no control failed through %s, so %q shows nothing", kind.trap, kind.name)
	}
}

type clients struct{ near, far remote }

// runRound returns how each arm's one attempt ended.
func (c clients) runRound(ctx context.Context, kind raceKind, round int) (map[string]error, error) {
	ends := map[string]error{}
	if !kind.oneWinner {
		return ends, c.runHeat(ctx, kind, round, arms, ends)
	}
	for _, arm := range arms {
		if err := c.runHeat(ctx, kind, round, []string{arm}, ends); err != nil {
			return nil, err
		}
	}
	return ends, nil
}

// runHeat has some arms wait for one dependency, and adds how they ended to ends.
func (c clients) runHeat(ctx context.Context, kind raceKind, round int, entrants []string, ends map[string]error) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	n, err := env.NewNamespace(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tidy(ctx, n)) }()
	race, err := kind.setUp(ctx, n)
	if err != nil {
		return err
	}
	tryOnce(n, race)
	act, err := actionOf(ctx, n, race)
	if err != nil {
		return err
	}
	// This race's client also needs rights that are no part of the race, and so must have reached the lagging server before it.
	if kind.oneWinner {
		if err := c.far.awaitFailure(ctx, act, race.Fault); err != nil {
			return err
		}
	}
	h := heat{clients: c, n: n, race: race, action: act, requirement: race.Requirements[round%len(race.Requirements)], lastStage: make(chan struct{})}

	finishes := make([]func() error, len(entrants))
	for i, arm := range entrants {
		finishes[i], err = h.enter(ctx, arm, kind.trap)
		if err != nil {
			return err
		}
	}
	for _, arm := range entrants {
		if arm != commandLine && arm != control {
			if _, err := n.AwaitPod(ctx, arm, fixture.Held(h.requirement)); err != nil {
				return err
			}
		}
	}
	for i, stage := range race.Stages {
		time.Sleep(rand.N(longestStage))
		if i == len(race.Stages)-1 {
			close(h.lastStage)
		}
		if err := stage.Mend(ctx); err != nil {
			return err
		}
	}
	for i, arm := range entrants {
		ends[arm] = finishes[i]()
	}
	return nil
}

// tryOnce makes the race's client fail outright at its first attempt, from any namespace.
func tryOnce(n *fixture.Namespace, race *fixture.Race) {
	switch race.Args[0] {
	case "dial":
		race.Args = []string{"dial-once", fixture.WebhookServer + "." + n.Name + ".svc.cluster.local.:443"}
	case "operate":
		race.Args[0] = "sync"
	}
}

type heat struct {
	clients
	n           *fixture.Namespace
	race        *fixture.Race
	action      action
	requirement string
	lastStage   chan struct{} // closed as the dependency is about to work
}

// enter starts an arm. finish waits for the end of its attempt.
func (h heat) enter(ctx context.Context, arm, trap string) (finish func() error, _ error) {
	after := func(wait func() error) func() error {
		var script errgroup.Group
		script.Go(func() error {
			if err := wait(); err != nil {
				return fmt.Errorf("the wait failed: %v", err)
			}
			return h.far.try(ctx, h.action)
		})
		return script.Wait
	}
	switch {
	case arm == commandLine:
		return after(func() error {
			_, err := env.Run(ctx, "kubectl-ready", "wait", h.requirement, "--namespace", h.n.Name, "--timeout", fixture.Patience.String())
			return err
		}), nil
	case arm == control && trap == notWaiting:
		end := h.far.try(ctx, h.action)
		return func() error { return end }, nil
	case arm == control:
		return after(func() error {
			select {
			case <-h.lastStage:
			case <-ctx.Done():
			}
			return fixture.Await(ctx, "the first node", func(ctx context.Context) error { return h.near.try(ctx, h.action) })
		}), nil
	}
	pod := whollyOn(env.Cluster.Second, h.race.Pod(env, arm, fixture.Requires(h.requirement, arm)))
	return func() error {
		_, err := h.n.AwaitPod(ctx, arm, fixture.SucceededFirstTime)
		if err != nil {
			log, _ := h.n.Log(ctx, arm, fixture.App)
			return fmt.Errorf("%w\n%s", err, log)
		}
		return nil
	}, h.n.Create(ctx, pod)
}

// tidy removes what would burden later rounds. Deleting the namespace would keep the control plane busy for longer.
func tidy(ctx context.Context, n *fixture.Namespace) error {
	errs := []error{n.DeleteClusterWide(ctx)}
	for _, kind := range []client.Object{&appsv1.Deployment{}, &corev1.Service{}, &corev1.Pod{}} {
		errs = append(errs, env.Client.DeleteAllOf(ctx, kind, client.InNamespace(n.Name)))
	}
	return errors.Join(errs...)
}
