package mutate

import (
	"encoding/json"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/names"
)

func TestAPodThatCouldNeverBeReleasedIsRefused(t *testing.T) {
	patchWith := func(key string, count int) error {
		pod := corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app"}}}}
		pod.Annotations = map[string]string{key: "crd:widgets"}
		for i := range count - 1 {
			pod.Annotations[strconv.Itoa(i)] = ""
		}
		encoded, err := json.Marshal(pod)
		require.NoError(t, err)
		_, _, err = Patch(encoded, Options{Image: "gate"})
		return err
	}
	assert.NoError(t, patchWith(names.Requires, maxAnnotations-1))
	assert.ErrorContains(t, patchWith(names.Requires, maxAnnotations), "the pod has 1000 annotations")
	assert.NoError(t, patchWith("unrelated", 2*maxAnnotations))
}
