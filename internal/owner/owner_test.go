package owner

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWorkload(t *testing.T) {
	for _, c := range []struct {
		apiVersion, kind, name string
		want                   Ref
	}{
		{"apps/v1", "ReplicaSet", "my-shop-5d8f", Ref{Deployment, "my-shop", ""}},
		{"apps/v1", "ReplicaSet", "made-by-hand", Ref{}},
		{"apps/v1", "StatefulSet", "db-5d8f", Ref{StatefulSet, "db-5d8f", "uid"}},
		{"apps/v1", "DaemonSet", "agent", Ref{DaemonSet, "agent", "uid"}},
		{"batch/v1", "Job", "migrate", Ref{Job, "migrate", "uid"}},
		{"batch.volcano.sh/v1alpha1", "Job", "train", Ref{}},
	} {
		owners := []metav1.OwnerReference{
			{APIVersion: "batch/v1", Kind: "Job", Name: "not-a-controller"},
			{APIVersion: c.apiVersion, Kind: c.kind, Name: c.name, UID: "uid", Controller: new(true)},
		}
		assert.Equal(t, c.want, Workload(map[string]string{"pod-template-hash": "5d8f"}, owners), c.name)
		assert.Equal(t, c.name, Controller(owners).Name)
		assert.Zero(t, Controller(owners[:1]))
	}
}
