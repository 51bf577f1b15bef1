package mutate

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/podstate"
)

// prerequisites are what a container of ours needs from the init containers ahead of it.
type prerequisites struct {
	app     *corev1.Container // nil if the checks use none
	targets []target
	wrapper wrapper
	// scratch are the emptyDirs from which it reads files or variables.
	scratch []string
}

// placement is where our containers go among the pod's own init containers. Only what follows them waits.
type placement struct {
	inits      []corev1.Container
	gate, exec int
	// overtaking are the containers ahead of the gate that their author may expect to wait.
	overtaking []corev1.Container
	warnings   []string
}

func (p placement) beforeGate() []corev1.Container { return p.inits[:p.gate] }

func theirInitContainers(pod *corev1.PodSpec) []corev1.Container {
	return slices.DeleteFunc(slices.Clone(pod.InitContainers), func(c corev1.Container) bool { return isOurs(&c, pod) })
}

func isOurs(c *corev1.Container, pod *corev1.PodSpec) bool {
	return podstate.IsGate(c, pod.Volumes) || podstate.IsExec(c)
}

// defaultPlacement puts the gate as early as its checks allow, and commands last.
func defaultPlacement(pod *corev1.PodSpec, needs prerequisites) placement {
	inits := theirInitContainers(pod)
	at := afterLast(inits, isRestoreWait)
	if len(needs.targets) > 0 || needs.wrapper.present() {
		at = afterNetwork(pod, inits, at, needs)
	}
	var fillers []string
	for _, volume := range append(slices.Clone(needs.scratch), needs.wrapper.volume) {
		filler := fillerOf(inits, at, volume, needs.wrapper)
		if filler >= 0 {
			at, fillers = max(at, filler+1), append(fillers, inits[filler].Name)
		}
	}
	p := placement{inits: inits, gate: at, exec: len(inits)}
	var unexpected []string
	for _, c := range p.beforeGate() {
		if isInfrastructure(c) || fills(c, needs.wrapper.volume, needs.wrapper) {
			continue
		}
		p.overtaking = append(p.overtaking, c)
		if !isSidecar(c) && !slices.Contains(fillers, c.Name) {
			unexpected = append(unexpected, c.Name)
		}
	}
	if len(unexpected) > 0 {
		p.warnings = []string{fmt.Sprintf("these init containers start before the gate, so they do not wait for its checks: %s; "+
			"put them after what the checks need, or choose the gate's place with ready.io/position", strings.Join(unexpected, ", "))}
	}
	return p
}

func afterLast(inits []corev1.Container, match func(corev1.Container) bool) int {
	for i, c := range slices.Backward(inits) {
		if match(c) {
			return i + 1
		}
	}
	return 0
}

// afterNetwork returns the first place from at on where the checks can reach their servers.
func afterNetwork(pod *corev1.PodSpec, inits []corev1.Container, at int, needs prerequisites) int {
	// An address that only the pod will know may be a sidecar's, unless a container ahead of that sidecar uses it too.
	for _, t := range needs.targets {
		if len(t.variables) > 0 {
			firstClient := slices.IndexFunc(inits, func(c corev1.Container) bool { return isClient(c, needs.app, t.variables) })
			if firstClient < 0 {
				firstClient = len(inits)
			}
			at = max(at, afterLast(inits[:firstClient], isSidecar))
		}
	}
	if proxy := afterLast(inits, isNativeProxy); proxy > 0 {
		at = max(at, proxy, afterLast(inits, isMeshSetup))
	} else if setup := slices.IndexFunc(inits, isMeshSetup); setup >= 0 {
		// From there on, traffic is redirected to a proxy that has not started.
		at = min(at, setup)
	}
	if slices.ContainsFunc(needs.targets, target.isLoopback) {
		at = max(at, afterLast(inits, isSidecar))
	}
	redirected := redirectsToItself(pod)
	for next := at; next < len(inits) && isSidecar(inits[next]); next++ {
		if redirected || mayCarryTraffic(inits[next]) {
			at = next + 1
		}
	}
	return at
}

// fillerOf returns the init container after which a volume has its files, or -1 if none writes to it.
// Unless one is ahead of at already, that is the last that may write, since only then is the gate sure to see what the app will.
func fillerOf(inits []corev1.Container, at int, volume string, w wrapper) int {
	writes := func(c corev1.Container) bool { return fills(c, volume, w) }
	if ahead := afterLast(inits[:at], writes); ahead > 0 {
		return ahead - 1
	}
	// Vault's injector gives every init container the volume, and only its own writes to it.
	if agent := slices.IndexFunc(inits, named(vaultAgentInit)); agent >= 0 && writes(inits[agent]) {
		return agent
	}
	return afterLast(inits, writes) - 1
}

// fills reports whether the container may write to the volume, and does not need it to be full already.
func fills(c corev1.Container, volume string, w wrapper) bool {
	writable := slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume && !m.ReadOnly })
	return volume != "" && writable && !slices.Contains(envFileVolumes(c.Env), volume) && (volume != w.volume || !w.wraps(c))
}

// envFileVolumes lists the volumes without whose files the kubelet cannot start a container that has these variables.
func envFileVolumes(env []corev1.EnvVar) (volumes []string) {
	for _, e := range env {
		if e.ValueFrom != nil && e.ValueFrom.FileKeyRef != nil && !slices.Contains(volumes, e.ValueFrom.FileKeyRef.VolumeName) {
			volumes = append(volumes, e.ValueFrom.FileKeyRef.VolumeName)
		}
	}
	return volumes
}
