package gates_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/internal/jobrun"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/pkg/gates"
)

func (w *world) controlledBy(o object) {
	w.waiter.Owners = []metav1.OwnerReference{*metav1.NewControllerRef(o, o.GroupVersionKind())}
}

func TestImageSameGoesByTheTemplateThatThePodWasMadeFrom(t *testing.T) {
	w := newWorld(t)
	const requirement = "job:migrate image=same"
	w.status(w.job("migrate", "", ""), jobSucceeded)
	w.waiter.App = query.App{Created: time.Now(), Images: map[string]string{"": "mirror.example.com/app"}}
	w.held(requirement, "JobImageDiffers", "mirror.example.com/app")

	w.controlledBy(w.workload("ReplicaSet", "old", ""))
	w.released(requirement)
	w.held(requirement+" container=proxy", "ContainerNotFound")
	upgraded := strings.Replace(podTemplate, "/app}", "/app:2}", 1)
	replicaSet := w.create("apps/v1 ReplicaSet new", "spec: {%s}", upgraded)
	w.controlledBy(replicaSet)
	w.held(requirement, "JobImageDiffers", "/app:2")
	w.remove(replicaSet)
	w.held(requirement, "OwnerNotFound")

	// A pod below the partition is made from an earlier revision than its StatefulSet's template.
	w.controlledBy(w.create("apps/v1 StatefulSet db", "spec: {%s}", upgraded))
	w.held(requirement, "JobImageDiffers")
	w.create("apps/v1 ControllerRevision db-1", "revision: 1, data: {spec: {%s}}", podTemplate)
	w.waiter.Labels = map[string]string{"controller-revision-hash": "db-1"}
	w.released(requirement)
}

func TestAHookThatAnUninstallLeftBehindDoesNotCount(t *testing.T) {
	w := newWorld(t)
	for _, hook := range []string{"pre-install", "post-install"} {
		w.status(w.job(hook, fmt.Sprintf("annotations: {helm.sh/hook: %s}", hook), ""), jobSucceeded)
	}
	w.waiter.App = query.App{Created: time.Now().Add(time.Hour), Images: map[string]string{"": "registry.example.com/app"}}
	w.held("job:post-install image=same", "JobOfEarlierInstall")
	w.released("job:pre-install image=same")
	assert.Equal(t, gates.Waiting, w.check("job:pre-install once=true").State, "without the CRD nothing could be remembered")
}

func TestAHookBelongsToTheInstallationThatTheWholeReleaseDatesFrom(t *testing.T) {
	w := newWorld(t)
	const ofShop = "metadata: {labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: %s, %s}}, spec: {%s}"
	const ports = "clusterIP: None, ports: [{port: 80}]"
	w.create("v1 Service other", ofShop, "other", "", ports)
	w.create("v1 Service kept", ofShop, "shop", "helm.sh/resource-policy: keep", ports)
	older := w.create("v1 Service shop", ofShop, "shop", "", ports)
	ended := metav1.NewTime(older.GetCreationTimestamp().Add(time.Second))
	w.cluster = &witness{w.cluster, []jobrun.Run{{Witnessed: true, JobRun: v1alpha1.JobRun{
		Name: "migrate", UID: "1", Created: older.GetCreationTimestamp(), Ended: ended, HelmEvents: []string{"post-install", "pre-upgrade"},
	}}}}
	// Creation times are in whole seconds.
	time.Sleep(time.Until(ended.Time))
	w.controlledBy(w.create("apps/v1 StatefulSet added", ofShop, "shop", "", podTemplate))
	w.released("job:migrate")
	w.remove(older)
	w.held("job:migrate", "JobOfEarlierInstall")
}

// witness has seen Jobs go, and keeps no records.
type witness struct {
	gates.Reader
	deleted []jobrun.Run
}

func (c *witness) JobRuns(context.Context, gates.Objects) []jobrun.Run {
	return slices.Clone(c.deleted)
}

func (c *witness) List(ctx context.Context, o gates.Objects, each func([]byte) error) error {
	if o.Resource == v1alpha1.Records {
		return nil
	}
	return c.Reader.List(ctx, o, each)
}

func (c *witness) Get(ctx context.Context, o gates.Objects, into any) error {
	if o.Resource == v1alpha1.Records {
		return apierrors.NewNotFound(o.Resource.GroupResource(), o.Name)
	}
	return c.Reader.Get(ctx, o, into)
}

func TestADeletedJobThatFailedBlocksUntilOneIsMadeAfterIt(t *testing.T) {
	w := newWorld(t)
	seen := &witness{Reader: w.cluster}
	w.cluster, w.waiter.App = seen, query.App{Created: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)}
	gone := func(name, condition string, created, ended int) {
		var job batchv1.Job
		require.NoError(t, json.Unmarshal(w.json(`metadata: {name: %s, uid: %[1]s, labels: {step: migrate}, creationTimestamp: '2020-01-01T0%d:00:00Z'},
			status: {conditions: [{type: %s, status: 'True', lastTransitionTime: '2020-01-01T0%d:00:00Z'}]}`, name, created, condition, ended), &job))
		seen.deleted = append(seen.deleted, jobrun.Of(&job))
	}
	const requirement = "job:step=migrate once=true"
	w.held(requirement, "NoMatch")
	gone("first", "Failed", 1, 2)
	gone("beside", "Complete", 1, 3)
	w.held(requirement, "JobFailed", "first")
	gone("again", "Complete", 4, 5)
	assert.NotNil(t, w.released(requirement).Remember)
}
