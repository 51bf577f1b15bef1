package mutate

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/podstate"
)

// ensureContainers adds our init containers, or brings those that are there up to date.
func (p *patch) ensureContainers(plan Plan, o Options) error {
	for _, name := range o.PullSecrets {
		secret := corev1.LocalObjectReference{Name: name}
		if !slices.Contains(p.spec.ImagePullSecrets, secret) {
			appendTo(p, pullSecretsPath, &p.spec.ImagePullSecrets, secret)
		}
	}
	args := gateArgs(plan.Spec, p.spec.RestartPolicy, o.DefaultTimeout)
	if !args.HandOver {
		p.removeExec()
		return p.ensureGate(args, plan.fromApp, o)
	}
	if plan.commandApp == nil {
		return refusal("exec: needs a container to take its image from")
	}
	// One that is no longer last is made anew.
	last := len(p.spec.InitContainers) - 1
	p.removeInitContainers(func(i int, c *corev1.Container) bool { return i < last && podstate.IsExec(c) })
	copied := plan.fromApp
	copied.mounts = append(copied.mounts, corev1.VolumeMount{Name: p.ensureSharedVolume(), MountPath: gateargs.SharedDir})
	if err := p.ensureGate(args, copied, o); err != nil {
		return err
	}
	args.HandOver, args.TakeOver, args.Checks = false, true, commands(plan.Spec)
	p.ensureExec(plan.commandApp, args)
	return nil
}

func (p *patch) ensureGate(args gateargs.Args, copied fromApp, o Options) error {
	at := slices.IndexFunc(p.spec.InitContainers, func(c corev1.Container) bool { return podstate.IsGate(&c, p.spec.Volumes) })
	if at < 0 {
		gate := newGate(p.spec, p.ensureVolume(), args, o)
		copied.addTo(&gate)
		insertAt(p, initContainersPath, &p.spec.InitContainers, position(p.spec.InitContainers, args.Checks), gate)
		return nil
	}

	p.removeGatesFrom(at + 1)
	others := slices.Delete(slices.Clone(p.spec.InitContainers), at, at+1)
	to := position(others, args.Checks)
	gate := p.spec.InitContainers[at]
	if to != at {
		if err := p.moveGate(at, to); err != nil {
			return err
		}
		p.spec.InitContainers = slices.Insert(others, to, gate)
	}
	p.refreshGate(element(initContainersPath, to), &gate, args, o)
	p.refreshFromApp(element(initContainersPath, to), gate, copied)
	return nil
}

// moveGate carries the container's own JSON, so that nothing another webhook gave it is lost.
func (p *patch) moveGate(from, to int) error {
	var raw struct {
		Spec struct {
			InitContainers []json.RawMessage `json:"initContainers"`
		} `json:"spec"`
	}
	if err := utiljson.Unmarshal(p.podJSON, &raw); err != nil {
		return fmt.Errorf("reading the pod's init containers: %w", err)
	}
	p.remove(element(initContainersPath, from))
	p.set(element(initContainersPath, to), raw.Spec.InitContainers[from])
	return nil
}

// refreshGate updates only what follows from the rest of the pod. A mirrored
// image, a forced pull policy or added variables are other plugins' decisions.
func (p *patch) refreshGate(path string, gate *corev1.Container, wanted gateargs.Args, o Options) {
	args, image := wanted.Encode(), o.imageFor(wanted.Checks)
	// A copy may come from another cluster or release; a mirroring webhook will see it anew.
	if gate.Image != image && (p.copied || gate.Image == o.Image || gate.Image == o.ProtocolsImage) {
		p.set(path+"/image", image)
	}
	if len(args) == 0 && len(gate.Args) > 0 {
		p.remove(path + "/args")
	} else if !slices.Equal(gate.Args, args) {
		p.set(path+"/args", args)
	}
	if resources := gateResources(gate.Resources, p.spec.Containers); !sameJSON(resources, gate.Resources) {
		p.set(path+"/resources", resources)
	}
	p.refreshSecurityContext(path+"/securityContext", gate.SecurityContext)
}

func (p *patch) refreshFromApp(path string, current corev1.Container, copied fromApp) {
	wanted := current
	copied.addTo(&wanted)
	if !sameJSON(wanted.Env, current.Env) {
		p.set(path+"/env", wanted.Env)
	}
	if !sameJSON(wanted.EnvFrom, current.EnvFrom) {
		p.set(path+"/envFrom", wanted.EnvFrom)
	}
	if !sameJSON(wanted.VolumeMounts, current.VolumeMounts) {
		p.set(path+"/volumeMounts", wanted.VolumeMounts)
	}
}

func (p *patch) ensureVolume() (name string) {
	for i := range p.spec.Volumes {
		if podstate.IsVerdictVolume(&p.spec.Volumes[i]) {
			return p.spec.Volumes[i].Name
		}
	}
	volume := newVolume(p.spec)
	appendTo(p, volumesPath, &p.spec.Volumes, volume)
	return volume.Name
}

// removeGate clears what a copy inherited from a gated pod. Pull secrets stay:
// the pod may have named them itself.
func (p *patch) removeGate() {
	p.removeExec()
	p.removeGatesFrom(0)
	mounted := mountedVolumes(p.spec)
	removeIf(p, volumesPath, &p.spec.Volumes, func(_ int, v *corev1.Volume) bool {
		return (podstate.IsVerdictVolume(v) || v.Name == p.sharedVolume) && !mounted[v.Name]
	})
}

func (p *patch) removeGatesFrom(first int) {
	p.removeInitContainers(func(i int, c *corev1.Container) bool { return i >= first && podstate.IsGate(c, p.spec.Volumes) })
}

func (p *patch) removeInitContainers(unwanted func(int, *corev1.Container) bool) {
	removeIf(p, initContainersPath, &p.spec.InitContainers, func(i int, c *corev1.Container) bool {
		if !unwanted(i, c) {
			return false
		}
		// The API server writes this for each container, and refuses one whose container is gone.
		p.removeAnnotation(corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix + c.Name)
		return true
	})
}
