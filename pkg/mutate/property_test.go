package mutate_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/test/pods"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func containerNames(spec *corev1.PodSpec) []string {
	return pods.Names(spec.InitContainers, spec.Containers)
}

// edit changes a pod as its author, another webhook or a copy might.
func edit(r *rand.Rand, pod *corev1.Pod) {
	pod.Annotations = map[string]string{}
	if requirement := pick(r, "", "crd:widgets", "tcp:db:5432", "tcp:localhost:80", "secret:db", "secret:db dns:db", "daemonset:agent node=same",
		"redis://cache password=$(P)", `exec:"check $(P)"`, `exec:"check" redis://cache ca=/db/ca.crt`); requirement != "" {
		pod.Annotations[names.Requires] = requirement
		pod.Annotations[names.Mode] = pick(r, "init", "scheduling")
	}
	if r.IntN(3) == 0 {
		pod.Annotations[names.Verdict] = "ready"
	}
	spec := &pod.Spec
	spec.NodeName = pick(r, "", "", "one")
	spec.RestartPolicy = pick(r, corev1.RestartPolicyAlways, corev1.RestartPolicyNever)
	spec.SecurityContext = pick(r, nil, &corev1.PodSecurityContext{RunAsUser: new(int64(0))})
	spec.Containers[0].Resources.Limits = pick(r, nil, corev1.ResourceList{"memory": resource.MustParse(pick(r, "1Gi", "0.5G"))})
	spec.Containers[0].SecurityContext = pick(r, nil, &corev1.SecurityContext{
		RunAsUser: new(int64(1000)), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	})
	spec.Containers[0].VolumeMounts = pick(r, nil, []corev1.VolumeMount{{Name: "db", MountPath: "/db"}})
	spec.Containers[0].Env = pick(r, nil, []corev1.EnvVar{{Name: "P", Value: pick(r, "a", "b")}}, []corev1.EnvVar{{Name: "P", ValueFrom: &corev1.EnvVarSource{
		SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "login"}, Key: pick(r, "a", "b")},
	}}})
	for range r.IntN(3) {
		c := corev1.Container{Name: pick(r, "readygate", "readygate-2", "readygate-exec", "istio-init", "istio-proxy", "restore-wait", "setup", "logs")}
		if slices.Contains(containerNames(spec), c.Name) {
			continue
		}
		if r.IntN(4) == 0 {
			spec.Containers = append(spec.Containers, c)
			continue
		}
		c.RestartPolicy = pick(r, nil, new(corev1.ContainerRestartPolicyAlways))
		spec.InitContainers = slices.Insert(spec.InitContainers, r.IntN(len(spec.InitContainers)+1), c)
	}
	if name := pick(r, "readygate", "readygate-exec", "data"); !slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == name }) {
		spec.Volumes = slices.Insert(spec.Volumes, 0, corev1.Volume{Name: name})
	}
}

// othersOf encodes all of a pod's spec that is not ours.
func othersOf(t *testing.T, pod *corev1.Pod) string {
	spec := pod.Spec.DeepCopy()
	spec.InitContainers = slices.DeleteFunc(spec.InitContainers, func(c corev1.Container) bool { return c.Image != "" || len(c.Command) > 0 })
	spec.Volumes = slices.DeleteFunc(spec.Volumes, func(v corev1.Volume) bool {
		return v.DownwardAPI != nil || v.EmptyDir != nil || v.Secret != nil && v.Secret.Optional != nil
	})
	spec.SchedulingGates = slices.DeleteFunc(spec.SchedulingGates, func(g corev1.PodSchedulingGate) bool { return g.Name == names.SchedulingGate })
	return string(pods.Encode(t, spec))
}

func TestTwiceEqualsOnceAndOthersAreUntouched(t *testing.T) {
	for seed := range uint64(500) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			pod := &corev1.Pod{Spec: corev1.PodSpec{
				Containers:      []corev1.Container{{Name: "app"}},
				Volumes:         []corev1.Volume{{Name: "db", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "db"}}}},
				SchedulingGates: pick(r, nil, []corev1.PodSchedulingGate{{Name: "example.com/quota"}}),
			}}
			for range 4 {
				edit(r, pod)
				patched, _ := pods.Inject(t, pod, options)
				require.Equal(t, othersOf(t, pod), othersOf(t, patched))
				require.NotContains(t, patched.Annotations, names.Verdict)
				all := slices.Sorted(slices.Values(containerNames(&patched.Spec)))
				require.Equal(t, slices.Compact(slices.Clone(all)), all)

				wanted := pod.Annotations[names.Requires] != ""
				held := podstate.Container(&patched.Spec) != nil ||
					slices.Contains(patched.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: names.SchedulingGate})
				require.Equal(t, wanted, held)
				require.Equal(t, wanted, patched.Labels[names.GatedLabel] == "true")
				requireGateFits(t, patched)
				pod = patched
			}
		})
	}
}

// requireGateFits checks what holds for the gate in any pod, whatever came before.
func requireGateFits(t *testing.T, pod *corev1.Pod) {
	gate, app, requirements := podstate.Container(&pod.Spec), pod.Spec.Containers[0], pod.Annotations[names.Requires]
	if strings.HasPrefix(requirements, "secret:db") && len(app.VolumeMounts) > 0 && pod.Spec.NodeName == "" {
		require.Contains(t, pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: names.SchedulingGate})
	}
	if gate == nil {
		return
	}
	require.Equal(t, app.SecurityContext != nil, gate.SecurityContext.SeccompProfile != nil)
	require.Equal(t, strings.Contains(requirements, "redis:"), gate.Image == options.ProtocolsImage)
	if strings.Contains(requirements, "password=") {
		require.Subset(t, gate.Env, app.Env)
	}
	inits := pod.Spec.InitContainers
	if exec := slices.IndexFunc(inits, func(c corev1.Container) bool { return podstate.IsExec(&c) }); strings.HasPrefix(requirements, "exec:") {
		require.Equal(t, len(inits)-1, exec)
		require.Subset(t, inits[exec].Env, app.Env)
		require.Equal(t, app.SecurityContext, inits[exec].SecurityContext)
		require.Contains(t, gate.VolumeMounts, corev1.VolumeMount{Name: inits[exec].VolumeMounts[0].Name, MountPath: gateargs.SharedDir})
	} else {
		require.Negative(t, exec)
	}
	for _, c := range inits {
		for _, m := range c.VolumeMounts {
			require.True(t, slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == m.Name }), m.Name)
		}
	}
	at := slices.Index(containerNames(&pod.Spec), gate.Name)
	for _, later := range pod.Spec.InitContainers[at+1:] {
		require.False(t, at == 0 && later.Name == "restore-wait" && pod.Spec.InitContainers[1].Name == later.Name)
		if later.RestartPolicy != nil {
			require.NotEqual(t, "tcp:localhost:80", requirements)
			require.False(t, later.Name == "istio-proxy" && requirements == "tcp:db:5432")
		}
	}
}
