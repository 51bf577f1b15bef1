package gates_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/pkg/gates"
)

func (w *world) controlledBy(o object) {
	w.waiter.Owners = []metav1.OwnerReference{*metav1.NewControllerRef(o, o.GroupVersionKind())}
}

func TestImageSameGoesByTheTemplateThatThePodWasMadeFrom(t *testing.T) {
	w := newWorld(t)
	const requirement = "job:migrate image=same"
	w.status(w.job("migrate", "", ""), jobSucceeded)
	w.waiter.App = gates.App{Created: time.Now(), Images: map[string]string{"": "mirror.example.com/app"}}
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
	w.waiter.App = gates.App{Created: time.Now().Add(time.Hour), Images: map[string]string{"": "registry.example.com/app"}}
	w.held("job:post-install image=same", "JobOfEarlierInstall")
	result := w.released("job:pre-install image=same")
	require.Nil(t, result.Remember)
	assert.Equal(t, gates.Waiting, w.check("job:pre-install once=true").State, "without the CRD nothing could be remembered")
}
