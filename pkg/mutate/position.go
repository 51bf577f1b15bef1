package mutate

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/containers"
	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/requires"
)

// position returns the gate's index among the pod's other init containers:
// as early as its checks allow, since only what follows it waits.
func position(inits []corev1.Container, checks []requires.Requirement) int {
	after := func(match func(corev1.Container) bool) int {
		for i, c := range slices.Backward(inits) {
			if match(c) {
				return i + 1
			}
		}
		return 0
	}
	at := after(isRestoreWait)
	if len(checks) == 0 {
		return at
	}
	if proxy := after(isNativeProxy); proxy > 0 {
		at = max(at, proxy, after(isMeshSetup))
	} else if setup := slices.IndexFunc(inits, isMeshSetup); setup >= 0 {
		// From there on, traffic is redirected to a proxy that has not started.
		at = min(at, setup)
	}
	if slices.ContainsFunc(checks, isLoopback) {
		at = max(at, after(isSidecar))
	}
	// A sidecar that we do not know may provide the network too.
	for at < len(inits) && isSidecar(inits[at]) {
		at++
	}
	return at
}

// beforeGate returns the init containers that start ahead of the gate, whether or not it is there yet.
func beforeGate(pod *corev1.PodSpec, checks []requires.Requirement) []corev1.Container {
	others := slices.DeleteFunc(slices.Clone(pod.InitContainers), func(c corev1.Container) bool { return isOurs(&c, pod) })
	return others[:position(others, checks)]
}

func isOurs(c *corev1.Container, pod *corev1.PodSpec) bool {
	return podstate.IsGate(c, pod.Volumes) || podstate.IsExec(c)
}

// overtaking names the init containers ahead of the gate that their author may expect to wait.
func overtaking(before []corev1.Container) (ungated []string) {
	for _, c := range before {
		if !isSidecar(c) && !isMeshSetup(c) && !isRestoreWait(c) && c.Name != "vault-agent-init" {
			ungated = append(ungated, c.Name)
		}
	}
	return ungated
}

func ungatedWarnings(ungated []string) []string {
	if len(ungated) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("these init containers start before the gate, so they do not wait for its checks: %s; "+
		"put them after the pod's native sidecars, or require service: in place of network checks", strings.Join(ungated, ", "))}
}

func isSidecar(c corev1.Container) bool {
	return c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

func isNativeProxy(c corev1.Container) bool { return isSidecar(c) && containers.IsProxy(c) }

// isRestoreWait knows Velero's init container. Volumes are restored only while
// it runs, and what the gate waits for may need them.
func isRestoreWait(c corev1.Container) bool {
	return c.Name == "restore-wait" || c.Name == "restic-wait"
}

func isLoopback(r requires.Requirement) bool {
	name, _ := netcheck.Dialled(r)
	return netcheck.IsLoopback(name)
}
