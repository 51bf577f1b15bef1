package containers

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func TestTheDefaultContainer(t *testing.T) {
	all := []corev1.Container{{Name: LinkerdProxy, Image: "proxy"}, {Name: "web", Image: "web:1"}, {Name: "worker", Image: "worker:1"}}
	for annotated, image := range map[string]string{"": "web:1", "missing": "web:1", "worker": "worker:1"} {
		assert.Equal(t, image, Images(map[string]string{defaultAnnotation: annotated}, all)[""], annotated)
	}
	assert.Equal(t, LinkerdProxy, Default(nil, all[:1]))
	assert.Empty(t, Default(nil, nil))
}
