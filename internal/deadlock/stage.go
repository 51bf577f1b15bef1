package deadlock

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Stage is an object's place in the order in which Helm or Argo CD creates a release. They go on to the next
// only when the pods of the ones before have run.
type Stage struct {
	release       string // empty if the object does not say
	phase, weight int
	awaited       awaited
}

const (
	beforeRelease = iota - 1
	inRelease
	afterRelease
	inTests
)

// awaited says whether the installer waits for an object's pods before it goes on.
type awaited int

const (
	never awaited = iota
	ifAsked
	always
)

// StageOf reads an object's kind, annotations and labels.
func StageOf(kind string, annotations, labels map[string]string) *Stage {
	s := &Stage{release: cmp.Or(labels["app.kubernetes.io/instance"], labels["release"])}
	hooks := strings.FieldsFunc(annotations["helm.sh/hook"]+","+annotations["argocd.argoproj.io/hook"], func(r rune) bool { return r == ',' || r == ' ' })
	is := func(names ...string) bool {
		return slices.ContainsFunc(hooks, func(hook string) bool { return slices.Contains(names, hook) })
	}
	weight := annotations["helm.sh/hook-weight"]
	switch {
	case is("pre-install", "PreSync"):
		s.phase = beforeRelease
	case is("post-install", "PostSync"):
		s.phase = afterRelease
	case len(hooks) > 0 && !is("Sync"):
		s.phase = inTests // or in an upgrade, when the release exists already
	default:
		weight = ""
	}
	wave, hasWave := annotations["argocd.argoproj.io/sync-wave"]
	s.weight, _ = strconv.Atoi(strings.TrimSpace(cmp.Or(wave, weight)))
	runsOnce, serves := kind == "Job" || kind == "Pod", kind == "Deployment" || kind == "StatefulSet" || kind == "DaemonSet"
	switch {
	case hasWave && (runsOnce || serves), s.IsHook() && runsOnce:
		s.awaited = always
	case !s.IsHook() && (runsOnce || serves):
		s.awaited = ifAsked
	}
	return s
}

// IsHook reports whether the object is created apart from its release.
func (s *Stage) IsHook() bool { return s.phase != inRelease }

// holdsUp says whether the other is created only once this one's pods have run. Objects of which only one names
// its release may be installed apart.
func (s *Stage) holdsUp(other *Stage) awaited {
	switch {
	case other.phase == inTests || cmp.Or(s.phase-other.phase, s.weight-other.weight) >= 0:
		return never
	case s.release == other.release:
		return s.awaited
	case s.release == "" || other.release == "":
		return min(s.awaited, ifAsked)
	}
	return never
}
