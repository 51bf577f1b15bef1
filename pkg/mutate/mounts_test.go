package mutate_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/mutate"
	"ready.io/readygate/test/pods"
)

func TestAPodThatMountsWhatItRequires(t *testing.T) {
	const (
		secret, configMap = "{name: v, secret: {secretName: db}}", "{name: v, configMap: {name: db}}"
		projected         = "{name: v, projected: {sources: [{configMap: {name: a}}, {secret: {name: b}}, {secret: {name: c, optional: true}}]}}"
		token             = "{name: kube-api-access-x7k2p, projected: {sources: [{serviceAccountToken: {path: token}}, {configMap: {name: openshift-service-ca.crt}}]}}"
	)
	for name, c := range map[string]struct {
		requires, volume, pod string
		scheduling, init      bool
		warning               string
	}{
		"secret":               {requires: "crd:a secret:db key=password", volume: secret, scheduling: true},
		"configmap":            {requires: "configmap:db", volume: configMap, scheduling: true},
		"projected configmap":  {requires: "configmap:a", volume: projected, scheduling: true},
		"projected secret":     {requires: "secret:b", volume: projected, scheduling: true},
		"own namespace":        {requires: "secret:shop/db", volume: secret, scheduling: true},
		"external secret":      {requires: "object:externalsecrets/db condition=Ready", volume: secret, scheduling: true},
		"object and configmap": {requires: "object:configmaps/db exists=true", volume: configMap, scheduling: true},
		"certificate":          {requires: "certificate:api", volume: secret, scheduling: true},
		"with a network check": {requires: "secret:db dns:db", volume: secret, scheduling: true, init: true},
		"scheduling written":   {requires: "secret:db", volume: secret, pod: "metadata: {annotations: {ready.io/mode: scheduling}}", scheduling: true},
		"init written":         {requires: "secret:db", volume: secret, pod: "metadata: {annotations: {ready.io/mode: init}}", scheduling: true, warning: "waits in scheduling mode"},
		"node name":            {requires: "secret:db", volume: secret, pod: "spec: {nodeName: one}", init: true, warning: "cannot end the wait at its time-out"},
		"its own claim": {requires: "secret:db object:pvc/data cel=status.phase=='Bound'", volume: secret, init: true,
			pod: "spec: {volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]}", warning: "its own volume claim"},
		"other namespace":       {requires: "secret:other/db certificate:other/db", volume: secret, init: true},
		"other name":            {requires: "secret:cache object:sealedsecrets/cache exists=true", volume: secret, init: true},
		"other kind":            {requires: "configmap:db service:db absent:secrets/db", volume: secret, init: true},
		"certificate no secret": {requires: "certificate:db secret:db", volume: configMap, init: true},
		"optional secret":       {requires: "secret:db", volume: "{name: v, secret: {secretName: db, optional: true}}", init: true},
		"optional configmap":    {requires: "configmap:db", volume: "{name: v, configMap: {name: db, optional: true}}", init: true},
		"optional projection":   {requires: "secret:c", volume: projected, init: true},
		"token volume":          {requires: "configmap:openshift-service-ca.crt certificate:api", volume: token, init: true},
		"root CA":               {requires: "configmap:kube-root-ca.crt", volume: "{name: v, configMap: {name: kube-root-ca.crt}}", init: true},
		"volume never mounted":  {requires: "secret:db", pod: "spec: {volumes: [" + secret + "]}", init: true},

		"variables of the app": {requires: "secret:db", init: true,
			pod: "spec: {containers: [{name: app, envFrom: [{secretRef: {name: db}}]}]}"},
		"variables of a sidecar after the gate": {requires: "secret:db", init: true,
			pod: "spec: {initContainers: [{name: proxy, restartPolicy: Always, envFrom: [{secretRef: {name: db}}]}]}"},
		"variables of a sidecar before the gate": {requires: "secret:db dns:db", scheduling: true, init: true,
			pod: "spec: {initContainers: [{name: proxy, restartPolicy: Always, envFrom: [{secretRef: {name: db}}]}]}"},
		"one variable of a sidecar before the gate": {requires: "configmap:db dns:db", scheduling: true, init: true,
			pod: "spec: {initContainers: [{name: proxy, restartPolicy: Always, env: [{name: A, valueFrom: {configMapKeyRef: {name: db, key: a}}}]}]}"},
	} {
		t.Run(name, func(t *testing.T) {
			pod := podWith(c.requires, "", "")
			require.NoError(t, yaml.UnmarshalStrict([]byte(c.pod), pod))
			if c.volume != "" {
				mount(t, pod, c.volume)
			}
			pod, warnings := admit(t, pod)
			assert.Equal(t, c.scheduling, len(pod.Spec.SchedulingGates) == 1, "scheduling gate")
			assert.Equal(t, c.init, podstate.Container(&pod.Spec) != nil, "init container")
			pods.AssertWarning(t, c.warning, warnings)
		})
	}
}

func TestDecideTakesAnyNamespaceForThePodsOwn(t *testing.T) {
	pod := podWith("secret:shop/db", "", "")
	mount(t, pod, "{name: v, secret: {secretName: db}}")
	plan, err := mutate.DecideTemplate("", &corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec})
	require.NoError(t, err)
	assert.True(t, plan.SchedulingGate)
}

func mount(t *testing.T, pod *corev1.Pod, text string) {
	var volume corev1.Volume
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &volume))
	pod.Spec.Volumes = append(pod.Spec.Volumes, volume)
	pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: volume.Name, MountPath: "/data"}}
}
