package requests_test

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/pkg/ready"
	"ready.io/readygate/test/chart/release"
	"ready.io/readygate/test/fixture"
)

func TestAManifestCostsRequestsForItsKindsAndNotForItsObjects(t *testing.T) {
	kubectl, err := tools.Path("kubectl")
	require.NoError(t, err)
	requestsFor := func(count int) int {
		apps, dir := fixture.Apps{Namespace: server.Namespace(t), Count: count}, t.TempDir()
		file := filepath.Join(dir, "apps.yaml")
		require.NoError(t, apps.Write(file))
		require.NoError(t, apps.Define(t.Context(), server.Client))
		output, err := exec.CommandContext(t.Context(), kubectl, "apply", "-f", file,
			"--kubeconfig", server.Kubeconfig(t, server.Config), "--cache-dir", dir).CombinedOutput()
		require.NoError(t, err, "%s", output)
		require.NoError(t, apps.ReportWorking(t.Context(), server.Client))
		// This API server has no Deployment controller.
		for app := range count {
			deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: apps.Namespace, Name: fmt.Sprint("app-", app)}}
			observed := client.RawPatch(types.MergePatchType, []byte(`{"status": {"observedGeneration": 1}}`))
			require.NoError(t, server.Client.Status().Patch(t.Context(), deployment, observed))
		}

		m := newMeter(t, server.Config)
		ctx, cancel := context.WithTimeout(t.Context(), release.Patience)
		defer cancel()
		require.NoError(t, ready.Options{Namespace: apps.Namespace}.Wait(ctx, m.config, "manifest:"+file))
		return m.count(".")
	}
	const few, many = 20, 50
	forFew, forMany := requestsFor(few), requestsFor(many)
	t.Logf("%d requests for %d apps, and %d for %d", forFew, few, forMany, many)
	require.Positive(t, forFew)
	// Even one kind whose objects were read one by one would add a request for each app.
	assert.Less(t, forMany-forFew, many-few)
}

func TestPollsKeepToTheirBudget(t *testing.T) {
	const (
		permissions = 40
		window      = 6 * time.Second
		// The first checks of a requirement are outside the budget, which is under 20 requests a second after a burst.
		allowed = 8*permissions + 32 + 20*int(window/time.Second)
	)
	var requirements []string
	for i := range permissions {
		requirements = append(requirements, fmt.Sprint("rbac:default can=get:pods name=pod-", i))
	}
	m, namespace := newMeter(t, server.Config), server.Namespace(t)
	ctx, cancel := context.WithTimeout(t.Context(), window)
	defer cancel()
	require.ErrorIs(t, ready.Options{Namespace: namespace}.Wait(ctx, m.config, requirements...), context.DeadlineExceeded)

	reviews := m.count(accessReviews)
	t.Logf("%d access reviews", reviews)
	assert.Positive(t, reviews)
	assert.LessOrEqual(t, reviews, allowed)
}
