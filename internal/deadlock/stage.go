package deadlock

import (
	"cmp"
	"fmt"

	"ready.io/readygate/internal/hooks"
)

// Stage is an object's place in the order in which Helm or Argo CD creates a release. The installer goes on to the
// next stage only when the pods of the earlier stages have run.
type Stage struct {
	release string // empty if the object does not say
	phase   hooks.Phase
	order   int
	awaited awaited
	// installer is Helm or Argo CD. role says what the object is to it, as in "a pre-install hook", and is empty for an ordinary object.
	installer, role string
}

// awaited says whether the installer waits for an object's pods before it goes on.
type awaited int

const (
	never awaited = iota
	ifAsked
	always
)

const installedAfter = "it is installed after that"

// StageOf places an object in an operation. One that has Argo CD's annotations is always taken to be synced by Argo CD.
func StageOf(kind string, hook hooks.Hook, labels map[string]string, operation hooks.Operation) *Stage {
	switch {
	case len(hook.ArgoPhases) > 0 || hook.HasWave:
		operation = hooks.ArgoSync
	case hook.Phase(operation) == hooks.Never && hook.Phase(hooks.HelmUpgrade) == hooks.After:
		operation = hooks.HelmUpgrade // the hook follows the release's pods whenever it does run
	}
	s := &Stage{
		release: cmp.Or(labels["app.kubernetes.io/instance"], labels["release"]),
		phase:   hook.Phase(operation), order: hook.Order(operation), installer: "Helm",
	}
	if operation == hooks.ArgoSync {
		s.installer = "Argo CD"
	}
	if event := hook.Event(operation); event != "" {
		s.role = "a " + event + " hook"
	} else if hook.HasWave {
		s.role = fmt.Sprintf("in sync wave %d", s.order)
	}
	runsOnce, serves := kind == "Job" || kind == "Pod", kind == "Deployment" || kind == "StatefulSet" || kind == "DaemonSet"
	switch {
	case hook.HasWave && (runsOnce || serves), s.IsHook() && runsOnce:
		s.awaited = always
	case !s.IsHook() && (runsOnce || serves):
		s.awaited = ifAsked
	}
	return s
}

// IsHook reports whether the object is created apart from its release.
func (s *Stage) IsHook() bool { return s.phase != hooks.Main }

// holdsUp says whether the other is created only once this one's pods have run. Objects of which only one names
// its release may be installed apart.
func (s *Stage) holdsUp(other *Stage) awaited {
	switch {
	case other.phase == hooks.Never || cmp.Or(cmp.Compare(s.phase, other.phase), cmp.Compare(s.order, other.order)) >= 0:
		return never
	case s.release == other.release:
		return s.awaited
	case s.release == "" || other.release == "":
		return min(s.awaited, ifAsked)
	}
	return never
}

// installOrderSentence tells a loop in which one object requires another that is installed after it. It returns "" for any other loop.
func installOrderSentence(steps []Step) string {
	if len(steps) != 2 || steps[1].Why != installedAfter {
		return ""
	}
	waiter, required, requirement := steps[0].Node, steps[1].Node, steps[0].Why
	switch {
	case waiter.Stage.phase == required.Stage.phase && waiter.Stage.IsHook():
		return fmt.Sprintf("%s requires %s (%s), but %s runs that hook later, by its weight or wave", waiter, required, requirement, waiter.Stage.installer)
	case waiter.Stage.role != "":
		return fmt.Sprintf("%s is %s, so %s runs it before it creates %s, which it requires (%s)", waiter, waiter.Stage.role, waiter.Stage.installer, required, requirement)
	case required.Stage.role != "":
		return fmt.Sprintf("%s is %s, so %s creates it only after %s is ready, which requires it (%s)", required, required.Stage.role, required.Stage.installer, waiter, requirement)
	}
	return ""
}
