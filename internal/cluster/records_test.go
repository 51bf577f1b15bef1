package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/internal/api/v1alpha1"
)

func TestTheOldestRecordsForAnImageGoFirst(t *testing.T) {
	var all []v1alpha1.ReadyRecord
	for i := range recordsPerOwner {
		r := v1alpha1.ReadyRecord{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i), CreationTimestamp: metav1.NewTime(time.Unix(int64(i), 0))}}
		if i > 0 {
			r.Spec.Image = fmt.Sprint("app:", i)
		}
		all = append(all, r)
	}
	assert.Empty(t, surplus(slices.Clone(all[1:])))
	assert.Equal(t, []v1alpha1.ReadyRecord{all[1]}, surplus(slices.Clone(all)))
}

// Records outlive the release that wrote them.
func TestARecordsNameIsStable(t *testing.T) {
	record := v1alpha1.NewRecord("shop", metav1.OwnerReference{APIVersion: "apps/v1", Kind: "Deployment", Name: "web", UID: "u"}, "job:a")
	assert.Equal(t, "02667b3b3d54f6af6c322c94b4ba3b6e", record.Name)
}

func TestRecordsAreBoundedForAnOwnerAndForANamespace(t *testing.T) {
	t.Parallel()
	crds, err := os.ReadFile(filepath.Join(tools.Root(), "charts", "readygate", "files", "crds.yaml"))
	require.NoError(t, err)
	for crd := range strings.SplitSeq(string(crds), "\n---\n") {
		if strings.Contains(crd, "kind: ReadyRecord\n") {
			server.Create(t, "", crd)
		}
	}
	c, err := New(server.Config, nil)
	require.NoError(t, err)
	namespace := server.Namespace(t)
	require.Eventually(t, func() bool { return c.List(t.Context(), recordsIn(namespace), nil) == nil }, time.Minute, 20*time.Millisecond)
	create := func(owner string, version int) error {
		madeUp := metav1.OwnerReference{APIVersion: "example.com/v1", Kind: "MadeUp", Name: owner, UID: types.UID(owner)}
		return c.createRecord(t.Context(), v1alpha1.NewRecord(namespace, madeUp, fmt.Sprint("job:migrate-", version)), recordsPerOwner+1)
	}

	for version := range recordsPerOwner + 2 {
		require.NoError(t, create("a", version))
	}
	require.NoError(t, create("b", 0))
	assert.ErrorContains(t, create("c", 0), "has 65 ReadyRecords, which is the limit")
	assert.NoError(t, create("a", 100), "an owner with its fill makes room for itself")
}
