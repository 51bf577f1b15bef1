package admission_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
)

// The warnings on a Deployment's pods go to its ReplicaSet's controller, where nobody reads them.
func TestATemplateThatAsksForAMeshIsWarned(t *testing.T) {
	t.Parallel()
	web := newWorkload("Deployment", namespace(t), requiring("tcp:db:5432")).(*appsv1.Deployment)
	web.Spec.Template.Labels["sidecar.istio.io/inject"] = "true"
	admit(t, "accepts every connection", web)
}
