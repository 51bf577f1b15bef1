package mutate

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/requires"
)

// ensureGate adds the init container, or brings one that is there up to date.
func (p *patch) ensureGate(spec requires.Spec, o Options) error {
	for _, name := range o.PullSecrets {
		secret := corev1.LocalObjectReference{Name: name}
		if !slices.Contains(p.spec.ImagePullSecrets, secret) {
			appendTo(p, pullSecretsPath, &p.spec.ImagePullSecrets, secret)
		}
	}
	args := gateArgs(spec, p.spec.RestartPolicy, o.DefaultTimeout)

	at := slices.IndexFunc(p.spec.InitContainers, func(c corev1.Container) bool { return podstate.IsGate(&c, p.spec.Volumes) })
	if at < 0 {
		gate := newGate(p.spec, p.ensureVolume(), args, o)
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
	p.refreshGate(element(initContainersPath, to), &gate, args.Encode(), o.Image)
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
func (p *patch) refreshGate(path string, gate *corev1.Container, args []string, image string) {
	// A copy may come from another cluster or release; a mirroring webhook will see it anew.
	if p.copied && gate.Image != image {
		p.set(path+"/image", image)
	}
	if len(args) == 0 && len(gate.Args) > 0 {
		p.remove(path + "/args")
	} else if !slices.Equal(gate.Args, args) {
		p.set(path+"/args", args)
	}
	if resources := gateResources(gate.Resources, p.spec.Containers); !sameResources(resources, gate.Resources) {
		p.set(path+"/resources", resources)
	}
	p.refreshSecurityContext(path+"/securityContext", gate.SecurityContext)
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
	p.removeGatesFrom(0)
	mounted := mountedVolumes(p.spec)
	removeIf(p, volumesPath, &p.spec.Volumes, func(_ int, v *corev1.Volume) bool {
		return podstate.IsVerdictVolume(v) && !mounted[v.Name]
	})
}

func (p *patch) removeGatesFrom(first int) {
	removeIf(p, initContainersPath, &p.spec.InitContainers, func(i int, c *corev1.Container) bool {
		if i < first || !podstate.IsGate(c, p.spec.Volumes) {
			return false
		}
		// The API server writes this for each container, and refuses one whose container is gone.
		p.removeAnnotation(corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix + c.Name)
		return true
	})
}
