package mutate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/containers"
)

const imageUser = int64(65532)

// securityContext meets Pod Security "restricted" whenever the pod does. What
// one policy demands and another forbids, it sets only if the pod does.
func securityContext(pod *corev1.PodSpec) *corev1.SecurityContext {
	context := &corev1.SecurityContext{
		RunAsNonRoot:             new(true),
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
	// OpenShift's anyuid and nonroot forbid any profile. A Localhost one is not
	// copied: it was made for the app, and may forbid calls that the gate makes.
	if usesSeccomp(pod) {
		context.SeccompProfile = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
	}
	// A mesh does not redirect the traffic of its proxy's user.
	if app := slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return !containers.IsProxy(c) }); app >= 0 {
		if s := pod.Containers[app].SecurityContext; s != nil {
			context.RunAsUser, context.RunAsGroup = unlessRoot(s.RunAsUser), unlessRoot(s.RunAsGroup)
		}
	}
	// OpenShift assigns users and refuses others, so name our own only to avoid inheriting root.
	if s := pod.SecurityContext; context.RunAsUser == nil && s != nil && s.RunAsUser != nil && *s.RunAsUser == 0 {
		context.RunAsUser = new(imageUser)
	}
	return context
}

func unlessRoot(id *int64) *int64 {
	if id == nil || *id == 0 {
		return nil
	}
	return id
}

func usesSeccomp(pod *corev1.PodSpec) bool {
	confines := func(p *corev1.SeccompProfile) bool { return p != nil && p.Type != corev1.SeccompProfileTypeUnconfined }
	sets := func(c corev1.Container) bool {
		return c.SecurityContext != nil && confines(c.SecurityContext.SeccompProfile) && !isOurs(&c, pod)
	}
	return pod.SecurityContext != nil && confines(pod.SecurityContext.SeccompProfile) ||
		slices.ContainsFunc(pod.Containers, sets) || slices.ContainsFunc(pod.InitContainers, sets)
}

// refreshSecurityContext follows the pod, but keeps a user, group or profile that another webhook chose.
func (p *patch) refreshSecurityContext(path string, current *corev1.SecurityContext) {
	wanted := securityContext(p.spec)
	if current == nil {
		p.set(path, wanted)
		return
	}
	if current.RunAsUser == nil && wanted.RunAsUser != nil {
		p.set(path+"/runAsUser", wanted.RunAsUser)
	}
	if current.RunAsGroup == nil && wanted.RunAsGroup != nil {
		p.set(path+"/runAsGroup", wanted.RunAsGroup)
	}
	switch profile := current.SeccompProfile; {
	case profile == nil && wanted.SeccompProfile != nil:
		p.set(path+"/seccompProfile", wanted.SeccompProfile)
	case profile != nil && wanted.SeccompProfile == nil && profile.Type == corev1.SeccompProfileTypeRuntimeDefault:
		p.remove(path + "/seccompProfile")
	}
}
