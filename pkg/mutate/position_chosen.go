package mutate

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/requires"
)

// place follows ready.io/position if the pod has it. gate is what the gate needs, and exec what the container of the commands needs.
func place(pod *corev1.PodSpec, chosen requires.Position, gate, exec prerequisites) (placement, error) {
	inits := theirInitContainers(pod)
	at := slices.IndexFunc(inits, named(chosen.Container))
	switch {
	case chosen.Container == "", at < 0 && isInfrastructure(corev1.Container{Name: chosen.Container}): // its webhook may be still to come
		return defaultPlacement(pod, gate), nil
	case at < 0:
		return placement{}, noSuchInitContainer(pod, inits, chosen.Container)
	case chosen.After:
		at++
	}
	for _, needs := range []prerequisites{gate, exec} {
		// The pod's author does not choose where a webhook puts the container that provides its wrapper.
		at = max(at, fillerOf(inits, at, needs.wrapper.volume, needs.wrapper)+1)
		if err := needs.checkPlace(pod, inits, at); err != nil {
			return placement{}, err
		}
	}
	return placement{inits: inits, gate: at, exec: at}, nil
}

// checkPlace refuses a place at which the checks could never pass.
func (needs prerequisites) checkPlace(pod *corev1.PodSpec, inits []corev1.Container, at int) error {
	for _, volume := range needs.scratch {
		if filler := fillerOf(inits, at, volume, needs.wrapper); filler >= at {
			return positionError("the checks need the volume %s, which %s fills only later; write after:%[2]s", volume, inits[filler].Name)
		}
	}
	lastSidecar, proxy := afterLast(inits, isSidecar)-1, afterLast(inits, isNativeProxy)-1
	for _, t := range needs.targets {
		switch {
		case pod.HostNetwork:
		case t.isLoopback() && lastSidecar >= at && !slices.ContainsFunc(inits[:at], isSidecar):
			return positionError("%s needs a sidecar to listen, and none has started by then; write after:%s", t.check.Redacted(), inits[lastSidecar].Name)
		case !t.isLoopback() && t.check.Kind != requires.DNS && proxy >= at && slices.ContainsFunc(inits[:at], isMeshSetup):
			return positionError("%s is redirected to %s, which has not started by then; write after:%[2]s", t.check.Redacted(), inits[proxy].Name)
		}
	}
	return nil
}

func noSuchInitContainer(pod *corev1.PodSpec, inits []corev1.Container, name string) error {
	var known []string
	for _, c := range inits {
		known = append(known, c.Name)
	}
	switch near := sanitize.Nearest(name, known); {
	case len(inits) == 0:
		return positionError("the pod has no init containers of its own; remove this annotation")
	case slices.ContainsFunc(pod.Containers, named(name)):
		return positionError("%s is not an init container, and always starts after the checks; name one of %s, or remove this annotation", name, sanitize.FirstFew(known, ", "))
	case near != "":
		return positionError("the pod has no init container %s; did you mean %q?", name, near)
	}
	return positionError("the pod has no init container %s; name one of %s", name, sanitize.FirstFew(known, ", "))
}

func positionError(format string, args ...any) error {
	return &requires.Error{Annotation: names.Position, Message: sanitize.Line(fmt.Sprintf(format, args...))}
}

// index is the place in the pod's whole list that has this many of the pod's own init containers ahead of it, and follows any of ours.
func (p *patch) index(theirsAhead int) int {
	for i := range p.spec.InitContainers {
		if isOurs(&p.spec.InitContainers[i], p.spec) {
			continue
		}
		if theirsAhead == 0 {
			return i
		}
		theirsAhead--
	}
	return len(p.spec.InitContainers)
}
