package mutate_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/pkg/mutate"
)

func TestAURLThatEndsInItsQueryIsWarnedOf(t *testing.T) {
	template := &corev1.PodTemplateSpec{Spec: corev1.PodSpec{NodeName: "node"}}
	template.Annotations = map[string]string{"ready.io/requires": "http://web/?a=b,crd:c", "ready.io/mode": "scheduling"}
	plan, err := mutate.DecideTemplate("", template)
	require.NoError(t, err)
	assert.Len(t, plan.Spec.Requirements, 2)
	require.Len(t, plan.Warnings, 2)
	assert.Contains(t, plan.Warnings[0], "write %2C")
	assert.Contains(t, plan.Warnings[1], "init mode")
}
