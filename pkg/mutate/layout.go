package mutate

import (
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/requires"
)

// layout is what our init containers take from the pod, and where they go in it.
type layout struct {
	placement
	fromApp              fromApp
	gateNeeds, execNeeds prerequisites
}

func layoutOf(template *corev1.PodTemplateSpec, spec requires.Spec, appAccess bool) (l layout, err error) {
	pod, checks := &template.Spec, networkChecks(spec)
	app, err := appOf(template, checks)
	if err != nil {
		return l, err
	}
	commandApp, err := appOf(template, commands(spec))
	if err != nil {
		return l, err
	}
	// A check that names no variable is allowed everywhere, but gets those of its client only where that is allowed.
	if app == nil && appAccess {
		app = clientOf(template, checks)
	}
	l.fromApp = copyFromApp(template, app, checks)
	l.gateNeeds = prerequisites{
		app: app, targets: targetsOf(checks, literalsOf(l.fromApp.env)), scratch: l.fromApp.scratch,
		wrapper: wrapperOf(podstate.Container(pod)).or(l.fromApp.wrapper),
	}
	if commandApp != nil {
		l.execNeeds = prerequisites{
			app: commandApp, scratch: envFileVolumes(commandApp.Env),
			wrapper: wrapperOf(execOf(pod)).or(appsWrapper(commandApp, execProgram)),
		}
	}
	l.placement, err = place(pod, spec.Position, l.gateNeeds, l.execNeeds)
	if err != nil {
		return l, err
	}
	l.fromApp.addFilledVolumes(pod, app, l.beforeGate())
	if l.gateNeeds.wrapper.present() {
		l.fromApp.addToken(pod)
	}
	return l, nil
}
