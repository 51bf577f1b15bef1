package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/test/fixture"
)

var (
	applyRounds = flag.Int("apply-rounds", 1, "how many times to install the platform, each time in another order")
	applySeed   = flag.Uint64("apply-seed", 1, "seeds the order of the first round; each later round takes the next number")
)

// write matches the line of -v=6 for a write that was not a dry run.
var write = regexp.MustCompile(`verb="PATCH" url="([^?"]+)\?fieldManager[^"]*" status="(\d*)`)

func newPlatform(t *testing.T) *fixture.Platform {
	p := env.NewPlatform()
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		if t.Failed() {
			for _, namespace := range []string{p.Name, p.Name + "-system"} {
				pods, _ := env.Run(ctx, "kubectl", "get", "pods", "--namespace", namespace)
				logs, _ := env.Run(ctx, "kubectl", "logs", "--namespace", namespace, "--selector=app", "--container=app", "--prefix", "--ignore-errors")
				t.Log(pods, logs)
			}
		}
		assert.NoError(t, p.Delete(ctx))
	})
	return p
}

// applyShuffled wants one command to leave everything working, and to store each object once.
func applyShuffled(t *testing.T, p *fixture.Platform, seed uint64) {
	t.Helper()
	documents := p.Documents(fixture.PlatformParts...)
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(documents), func(i, j int) { documents[i], documents[j] = documents[j], documents[i] })
	out, err := p.Pipe(t.Context(), documents, "kubectl-ready", "apply", "-f", "-", "--timeout=4m", "-v=6")
	shown := regexp.MustCompile(`(?m)^I\d{4} .*\n`).ReplaceAllString(out, "")
	require.True(t, err == nil, shown)

	stored := map[string]bool{}
	for _, sent := range write.FindAllStringSubmatch(out, -1) {
		url, code := sent[1], sent[2]
		assert.False(t, stored[url], "%s was sent again after it was stored", url)
		stored[url] = strings.HasPrefix(code, "2")
		if !stored[url] {
			t.Logf("%s was answered with %q", url, code)
			assert.Contains(t, []string{"404", "429", "500", "503", "504"}, code, shown)
		}
	}
	assert.Len(t, stored, len(documents))
	for _, list := range []func(context.Context) ([]string, error){p.PodsWithoutSidecar, p.ResourcesThatMissedTheirHook} {
		missed, err := list(t.Context())
		require.NoError(t, err)
		assert.Empty(t, missed, shown)
	}
}

func TestApplyInstallsAPlatformInOneCommand(t *testing.T) {
	t.Parallel()
	for round := range uint64(*applyRounds) {
		t.Run(fmt.Sprint("seed ", *applySeed+round), func(t *testing.T) {
			t.Parallel()
			applyShuffled(t, newPlatform(t), *applySeed+round)
		})
	}
}

// The old server of the hook that fails open goes on answering for a while, with the old sidecar.
func TestApplyRepeatsAndUpgradesAPlatform(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	generations := func() string {
		out, err := env.Run(t.Context(), "kubectl", "get", "deployments,mutatingwebhookconfigurations,validatingwebhookconfigurations,crds", "--all-namespaces",
			"--selector=platform="+p.Name, `--output=jsonpath={range .items[*]}{.metadata.name} {.metadata.uid} {.metadata.generation}{"\n"}{end}`)
		require.NoError(t, err)
		return out
	}
	applyShuffled(t, p, 0)
	before := generations()
	require.Contains(t, before, "dashboard")
	applyShuffled(t, p, 1)
	assert.Equal(t, before, generations())

	p.Version = 2
	applyShuffled(t, p, 2)
}
