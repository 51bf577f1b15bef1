package mutate

import (
	"encoding/json"
	"errors"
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
	l, args := plan.layout, gateArgs(plan.Spec, p.spec.RestartPolicy, o.DefaultTimeout)
	if !args.HandOver {
		p.removeExec()
		return p.ensureGate(l, args, o)
	}
	if l.execNeeds.app == nil {
		return refusal("exec: needs a container to take its image from")
	}
	l.fromApp.mounts = append(l.fromApp.mounts, corev1.VolumeMount{Name: p.ensureSharedVolume(), MountPath: gateargs.SharedDir})
	if err := p.ensureGate(l, args, o); err != nil {
		return err
	}
	args.HandOver, args.TakeOver, args.Checks = false, true, commands(plan.Spec)
	p.ensureExec(l, args)
	return nil
}

func (p *patch) ensureGate(l layout, args gateargs.Args, o Options) error {
	followed := follow(l.fromApp.env, l.fromApp.envFrom)
	followed.restartIfStale(p.spec, args, l.gateNeeds.wrapper.present(), l.fromApp.mounts)
	complete := func(gate corev1.Container) corev1.Container {
		l.gateNeeds.wrapper.setArgs(&gate, args)
		l.fromApp.addTo(&gate)
		followed.addTo(&gate)
		return gate
	}

	at := slices.IndexFunc(p.spec.InitContainers, func(c corev1.Container) bool { return podstate.IsGate(&c, p.spec.Volumes) })
	if at < 0 {
		gate := complete(newGate(p.spec, p.ensureVolume(), args, o))
		insertAt(p, initContainersPath, &p.spec.InitContainers, p.gateIndex(l), gate)
	} else {
		p.removeGatesFrom(at + 1)
		gate := p.spec.InitContainers[at]
		p.spec.InitContainers = slices.Delete(p.spec.InitContainers, at, at+1)
		to := p.gateIndex(l)
		if to != at {
			if err := p.moveGate(gate.Name, at, to); err != nil {
				return err
			}
		}
		wanted := complete(gate)
		p.spec.InitContainers = slices.Insert(p.spec.InitContainers, to, wanted)
		p.refreshGate(element(initContainersPath, to), gate, wanted, o.imageFor(args.Checks), o)
	}
	p.ensureVolumes(followed.volumes)
	return nil
}

// gateIndex is the gate's place in the list without it. It never follows the container of the commands there.
func (p *patch) gateIndex(l layout) int {
	at := p.index(l.gate)
	for at > 0 && podstate.IsExec(&p.spec.InitContainers[at-1]) {
		at--
	}
	return at
}

// moveGate carries the container's own JSON, so that nothing another webhook gave it is lost.
func (p *patch) moveGate(name string, from, to int) error {
	var raw struct {
		Spec struct {
			InitContainers []json.RawMessage `json:"initContainers"`
		} `json:"spec"`
	}
	var typed struct {
		Spec struct {
			InitContainers []corev1.LocalObjectReference `json:"initContainers"`
		} `json:"spec"`
	}
	if err := errors.Join(utiljson.Unmarshal(p.podJSON, &raw), utiljson.Unmarshal(p.podJSON, &typed)); err != nil {
		return fmt.Errorf("reading the pod's init containers: %w", err)
	}
	p.remove(element(initContainersPath, from))
	p.set(element(initContainersPath, to), raw.Spec.InitContainers[slices.Index(typed.Spec.InitContainers, corev1.LocalObjectReference{Name: name})])
	return nil
}

// refreshGate updates only what follows from the rest of the pod. A mirrored
// image, a forced pull policy or added variables are other plugins' decisions.
func (p *patch) refreshGate(path string, gate, wanted corev1.Container, image string, o Options) {
	// A copy may come from another cluster or release; a mirroring webhook will see it anew.
	if gate.Image != image && (p.copied || gate.Image == o.Image || gate.Image == o.ProtocolsImage) {
		p.set(path+"/image", image)
	}
	refreshList(p, path+"/command", gate.Command, wanted.Command)
	refreshList(p, path+"/args", gate.Args, wanted.Args)
	refreshList(p, path+"/env", gate.Env, wanted.Env)
	refreshList(p, path+"/envFrom", gate.EnvFrom, wanted.EnvFrom)
	refreshList(p, path+"/volumeMounts", gate.VolumeMounts, wanted.VolumeMounts)
	if resources := gateResources(gate.Resources, p.spec.Containers); !sameJSON(resources, gate.Resources) {
		p.set(path+"/resources", resources)
	}
	p.refreshSecurityContext(path+"/securityContext", gate.SecurityContext)
}

func refreshList[T any](p *patch, path string, current, wanted []T) {
	if len(wanted) == 0 && len(current) > 0 {
		p.remove(path)
	} else if len(wanted) > 0 && !sameJSON(current, wanted) {
		p.set(path, wanted)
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

func (p *patch) removeUnusedSources() {
	mounted := mountedVolumes(p.spec)
	removeIf(p, volumesPath, &p.spec.Volumes, func(_ int, v *corev1.Volume) bool { return sourceVolumeName.MatchString(v.Name) && !mounted[v.Name] })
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
