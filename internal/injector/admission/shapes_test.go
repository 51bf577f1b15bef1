package admission_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/test/pods"
)

// shape is a pod spec and the rules of the namespace that it is created in.
type shape struct {
	spec       string
	limitRange string
	restricted bool
	qos        corev1.PodQOSClass
}

var shapes = map[string]shape{
	"best effort": {qos: corev1.PodQOSBestEffort},
	"burstable": {qos: corev1.PodQOSBurstable, spec: `
containers:
- {name: app, image: app, resources: {requests: {cpu: 100m}, limits: {memory: 64Mi}}}
- {name: idle, image: app}`},
	"guaranteed": {qos: corev1.PodQOSGuaranteed, spec: `
containers:
- {name: app, image: app, resources: {limits: {cpu: "2", memory: 64Mi}}}
- {name: helper, image: app, resources: {limits: {cpu: 10m, memory: 1Gi}}}`},
	"limit range minimum": {qos: corev1.PodQOSBurstable,
		limitRange: `[{type: Container, min: {cpu: "1", memory: 1Gi}}]`},
	"limit range maximum": {qos: corev1.PodQOSGuaranteed,
		limitRange: `[{type: Container, max: {cpu: 5m, memory: 16Mi}}, {type: Pod, max: {cpu: 5m, memory: 16Mi}}]`},
	"limit range ratio": {qos: corev1.PodQOSBurstable,
		limitRange: `[{type: Container, maxLimitRequestRatio: {cpu: "2", memory: "1"}}]`,
		spec:       `containers: [{name: app, image: app, resources: {requests: {cpu: 100m}, limits: {cpu: 200m, memory: 64Mi}}}]`},
	"limit range defaults above the app's own": {qos: corev1.PodQOSGuaranteed,
		limitRange: `[{type: Container, default: {cpu: "2", memory: 2Gi, ephemeral-storage: 9Gi}, defaultRequest: {cpu: "1", memory: 1Gi}}]`,
		spec:       `containers: [{name: app, image: app, resources: {limits: {cpu: 10m, memory: 32Mi, ephemeral-storage: 1Gi}}}]`},
	"pod-level resources": {qos: corev1.PodQOSGuaranteed,
		spec: `resources: {requests: {cpu: "1", memory: 1Gi}, limits: {cpu: "1", memory: 1Gi}}`},
	"pod-level resources below a limit range's defaults": {qos: corev1.PodQOSGuaranteed,
		limitRange: `[{type: Container, default: {cpu: "2", memory: 2Gi}}]`, spec: `
resources: {requests: {cpu: 200m, memory: 128Mi}, limits: {cpu: 200m, memory: 128Mi}}
containers: [{name: app, image: app, resources: {limits: {cpu: 100m, memory: 64Mi}}}]`},
	"restricted by container": {restricted: true, qos: corev1.PodQOSBestEffort, spec: `
containers:
- name: app
  image: app
  securityContext:
    runAsNonRoot: true
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
    seccompProfile: {type: RuntimeDefault}`},
	"restricted by pod": {restricted: true, qos: corev1.PodQOSBestEffort, spec: `
securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
containers: [{name: app, image: app, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]`},
	"restricted with a profile of its own": {restricted: true, qos: corev1.PodQOSBestEffort, spec: `
containers:
- name: app
  image: app
  securityContext:
    runAsNonRoot: true
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
    seccompProfile: {type: Localhost, localhostProfile: app.json}`},
	"root": {qos: corev1.PodQOSBestEffort, spec: `securityContext: {runAsUser: 0}`},
	"init containers and native sidecars": {qos: corev1.PodQOSGuaranteed, spec: `
initContainers:
- {name: proxy, image: app, restartPolicy: Always, resources: {limits: {cpu: 300m, memory: 128Mi}}}
- {name: migrate, image: app, resources: {limits: {cpu: 50m, memory: 32Mi}}}
containers: [{name: app, image: app, resources: {limits: {cpu: 100m, memory: 64Mi}}}]`},
	"name clashes": {qos: corev1.PodQOSBestEffort, spec: `
initContainers: [{name: readygate, image: app, volumeMounts: [{name: readygate, mountPath: /readygate}]}]
containers: [{name: readygate-2, image: app}]
volumes: [{name: readygate, emptyDir: {}}]`},
	"host network": {qos: corev1.PodQOSBestEffort, spec: `
hostNetwork: true
containers: [{name: app, image: app, ports: [{containerPort: 80}]}]`},
	"no token":           {qos: corev1.PodQOSBestEffort, spec: `automountServiceAccountToken: false`},
	"linux":              {qos: corev1.PodQOSBestEffort, spec: `os: {name: linux}`},
	"restart never":      {qos: corev1.PodQOSBestEffort, spec: `restartPolicy: Never`},
	"restart on failure": {qos: corev1.PodQOSBestEffort, spec: `restartPolicy: OnFailure`},
}

// Each shape is created without the annotation first. The quota's charge for
// that pod, doubled, then leaves room for exactly one more like it.
func TestAnyPodStaysValid(t *testing.T) {
	for name, s := range shapes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := namespace(t)
			s.enforce(t, ns)
			plain, pod := pods.New(ns, ""), pods.New(ns, needs+" tcp:db:5432")
			fill(t, &plain.Spec, s.spec)
			fill(t, &pod.Spec, s.spec)
			quota := newQuota(t, plain)
			require.NoError(t, server.Client.Create(t.Context(), plain))
			require.Equal(t, s.qos, plain.Status.QOSClass)

			require.NoError(t, server.Client.Get(t.Context(), client.ObjectKeyFromObject(quota), quota))
			for resource, used := range quota.Status.Used {
				used.Add(used)
				quota.Status.Hard[resource] = used
			}
			require.NoError(t, server.Client.Status().Update(t.Context(), quota))
			third := pod.DeepCopy()
			require.NoError(t, server.Client.Create(t.Context(), pod))
			require.NoError(t, server.Client.Get(t.Context(), client.ObjectKeyFromObject(quota), quota))
			for resource, hard := range quota.Status.Hard {
				assert.Zero(t, hard.Cmp(quota.Status.Used[resource]), "%s: %v", resource, quota.Status)
			}
			require.EventuallyWithT(t, func(c *assert.CollectT) {
				assert.ErrorContains(c, server.Client.Create(t.Context(), third.DeepCopy(), client.DryRunAll), "exceeded quota")
			}, patience, tick)

			assert.Equal(t, s.qos, pod.Status.QOSClass)
			assert.Equal(t, "true", pod.Labels[names.GatedLabel])
			assert.Len(t, pod.Spec.InitContainers, len(plain.Spec.InitContainers)+1)
			gate := podstate.Container(&pod.Spec)
			require.NotNil(t, gate)
			assert.Equal(t, pod.Spec.RestartPolicy == corev1.RestartPolicyAlways, slices.Contains(gate.Args, "--keep-waiting"))
			for _, mount := range gate.VolumeMounts {
				assert.Equal(t, gate.VolumeMounts[0].Name, mount.Name, "the gate gets no token")
			}
			assert.Len(t, pod.Spec.Containers[0].VolumeMounts, len(plain.Spec.Containers[0].VolumeMounts), "the app keeps its token")
		})
	}
}

// enforce sets the namespace's rules, and returns once the API server applies them.
func (s shape) enforce(t *testing.T, ns string) {
	if s.restricted {
		label := []byte(`{"metadata":{"labels":{"pod-security.kubernetes.io/enforce":"restricted"}}}`)
		require.NoError(t, server.Client.Patch(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ns}}, client.RawPatch(types.MergePatchType, label)))
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			assert.ErrorContains(c, server.Client.Create(t.Context(), pods.New(ns, ""), client.DryRunAll), "violates PodSecurity")
		}, patience, tick)
	}
	if s.limitRange != "" {
		limits := &corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "limits"}}
		fill(t, &limits.Spec.Limits, s.limitRange)
		require.NoError(t, server.Client.Create(t.Context(), limits))
		require.Eventually(t, func() bool {
			bare := pods.New(ns, "")
			err := server.Client.Create(t.Context(), bare, client.DryRunAll)
			return err != nil || len(bare.Spec.Containers[0].Resources.Requests) > 0
		}, patience, tick)
	}
}

// newQuota makes a roomy quota on all that a pod is charged for. The API server
// keeps its usage; only the first status is a controller's work.
func newQuota(t *testing.T, pod *corev1.Pod) *corev1.ResourceQuota {
	defaulted := pod.DeepCopy()
	require.NoError(t, server.Client.Create(t.Context(), defaulted, client.DryRunAll))
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: "quota"}}
	fill(t, &quota.Spec.Hard, `{pods: "9", requests.ephemeral-storage: 1Pi, limits.ephemeral-storage: 1Pi}`)
	// A quota on CPU or memory refuses a pod unless each of its containers names them.
	for _, resource := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		requested, limited := true, true
		for _, c := range defaulted.Spec.Containers {
			requested = requested && !c.Resources.Requests.Name(resource, "").IsZero()
			limited = limited && !c.Resources.Limits.Name(resource, "").IsZero()
		}
		if requested || defaulted.Spec.Resources != nil {
			quota.Spec.Hard["requests."+resource] = quota.Spec.Hard["limits.ephemeral-storage"]
		}
		if limited || defaulted.Spec.Resources != nil {
			quota.Spec.Hard["limits."+resource] = quota.Spec.Hard["limits.ephemeral-storage"]
		}
	}
	require.NoError(t, server.Client.Create(t.Context(), quota))

	// Shutting the quota and opening it again shows when the API server applies it.
	none := corev1.ResourceList{}
	for resource := range quota.Spec.Hard {
		none[resource] = *none.Name(resource, "")
	}
	quota.Status = corev1.ResourceQuotaStatus{Hard: none.DeepCopy(), Used: none.DeepCopy()}
	require.NoError(t, server.Client.Status().Update(t.Context(), quota))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.ErrorContains(c, server.Client.Create(t.Context(), pod.DeepCopy(), client.DryRunAll), "exceeded quota")
	}, patience, tick)

	quota.Status.Hard = quota.Spec.Hard.DeepCopy()
	require.NoError(t, server.Client.Status().Update(t.Context(), quota))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.NoError(c, server.Client.Create(t.Context(), pod.DeepCopy(), client.DryRunAll))
	}, patience, tick)
	return quota
}
