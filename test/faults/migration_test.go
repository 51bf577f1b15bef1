//go:build faults && linux

package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/test/cluster"
	"ready.io/readygate/test/fixture"
)

var (
	migrationFaults = flag.Int("migration-faults", 2, "how many faults to cause while migrations end")
	migrationShops  = flag.Int("migration-shops", 3, "how many releases migrate during each of those faults")
	migrationSeed   = flag.Uint64("migration-seed", 1, "chooses the moments of the Jobs' ends and of the faults")
)

// A round is one release's install, upgrade or reinstall. Its Job ends before, during or after a fault that all the shops share.
func TestMigrationsEndDuringFaults(t *testing.T) {
	withChart(t)
	random := rand.New(rand.NewPCG(*migrationSeed, 0))
	faults := []func(*testing.T){killReplicas, restartAPIServer, replaceReplicas}
	rounds := make([]*round, *migrationShops)
	var right, abandoned int
	for i := range *migrationFaults {
		for n := range rounds {
			if rounds[n] == nil || rounds[n].helmErr != nil {
				rounds[n] = &round{shop: env.Test(t).Shop(fixture.Migrations[n%len(fixture.Migrations)])}
			}
			rounds[n].takes = time.Duration(random.IntN(6000)) * time.Millisecond
			rounds[n].reinstall = random.IntN(3) == 0
		}
		require.Equal(t, len(rounds), inEach(t, "deploy", rounds, (*round).deploy))
		require.Equal(t, len(rounds), inEach(t, "migrate", rounds, (*round).migrate))
		time.Sleep(time.Duration(random.IntN(2000)) * time.Millisecond) // the random moment
		faults[(i+int(*migrationSeed)-1)%len(faults)](t)
		awaitReplicas(t, 2)
		right += inEach(t, "start", rounds, (*round).start)
		for _, r := range rounds {
			if r.abandoned() {
				abandoned++
			}
		}
		t.Logf("%d of %d rounds right, and in %d of those Helm gave up", right, (i+1)*len(rounds), abandoned)
	}
}

type round struct {
	shop      *fixture.Shop
	releases  int
	reinstall bool
	takes     time.Duration
	ended     <-chan error
	resumed   time.Time
	helmErr   error
}

// inEach takes one step in all rounds at once, and returns in how many it passed.
func inEach(t *testing.T, name string, rounds []*round, step func(*round, *testing.T)) (passed int) {
	var all sync.WaitGroup
	var mu sync.Mutex
	for _, r := range rounds {
		all.Go(func() {
			if t.Run(name+" "+r.shop.Namespace.Name+" "+r.shop.Migration.Name, func(t *testing.T) { step(r, t) }) {
				mu.Lock()
				defer mu.Unlock()
				passed++
			}
		})
	}
	all.Wait()
	return passed
}

func (r *round) database() string { return fmt.Sprint("db-", r.releases) }

func (r *round) deploy(t *testing.T) {
	s := r.shop.In(t)
	if r.reinstall && r.releases > 0 {
		require.NoError(t, s.Helm("uninstall", "shop"))
		s.AwaitPods(r.database(), 0)
	} else {
		r.releases++
	}
	r.ended = r.shop.Deploy(r.database(), fmt.Sprint("sleep ", r.takes.Seconds())) // Helm outlives this step
	s.AwaitHeld(r.database())
}

func (r *round) migrate(t *testing.T) {
	s := r.shop.In(t)
	r.resumed = time.Now()
	s.Resume()
	s.Await("the Job to run", func(ctx context.Context) error {
		var job batchv1.Job
		if err := s.Namespace.Get(ctx, "migrate", &job); err != nil || ptr.Deref(job.Status.Ready, 0)+job.Status.Succeeded > 0 {
			return client.IgnoreNotFound(err)
		}
		return errors.New("it has not started")
	})
}

// abandoned is true if Helm lost the API server while it waited for a hook, so that it may not have made the workload.
func (r *round) abandoned() bool { return r.helmErr != nil && r.shop.Migration == fixture.PreHook }

func (r *round) start(t *testing.T) {
	s := r.shop.In(t)
	r.helmErr = <-r.ended
	if r.abandoned() {
		t.Log(r.helmErr)
		return
	}
	pod := s.AwaitRunning(r.database(), 1)[0]
	started := fixture.Status(&pod, "app").State.Running.StartedAt
	assert.False(t, started.Time.Before(r.resumed.Add(r.takes).Truncate(time.Second)), "the app started at %s, before its Job can have ended", started)
	if r.helmErr == nil {
		s.AwaitNoJob()
	}
}

func killReplicas(t *testing.T) {
	for _, replica := range awaitReplicas(t, 2) {
		require.NoError(t, env.Cluster.Signal(t.Context(), &replica, "injector", syscall.SIGKILL))
	}
}

func replaceReplicas(t *testing.T) {
	kubectl(t, "delete", "pods", inRelease, "--selector="+injectorSelector, "--now")
}

func restartAPIServer(t *testing.T) {
	require.NoError(t, env.Cluster.KillDaemon(t.Context(), cluster.APIServer))
	require.NoError(t, env.Cluster.StartDaemon(t.Context(), cluster.APIServer))
}
