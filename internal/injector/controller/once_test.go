package controller

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/podstate"
)

func TestNothingIsRememberedBeforeItHasBeenStable(t *testing.T) {
	t.Parallel()
	_, crds, _ := strings.Cut(string(must(os.ReadFile(filepath.Join(tools.Root(), "charts", "readygate", "files", "crds.yaml")))), "\n---\n")
	server.Create(t, "", crds)
	records := dynamic.NewForConfigOrDie(server.Config).Resource(v1alpha1.Records)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := records.List(t.Context(), metav1.ListOptions{})
		assert.NoError(c, err)
	}, patience, tick)

	const queue = "example.com/queue"
	s := newSubject(t, "configmap:a once=true", scheduling, annotated(names.StableFor, "1s"), gatedBy(queue))
	remembered := func() int {
		return len(must(records.Namespace(s.namespace).List(t.Context(), metav1.ListOptions{})).Items)
	}
	s.until("held", blockedBy("configmap:a once=true"))
	s.provide("a")
	assert.Equal(t, podstate.ReasonQueued, s.until("nothing blocks", blockedBy()).Condition.Reason)
	s.withdraw("a")
	s.until("held again", blockedBy("configmap:a once=true"))
	assert.Zero(t, remembered())

	s.removeGate(queue)
	s.provide("a")
	s.until("lifted", lifted)
	assert.Equal(t, 1, remembered())
}
