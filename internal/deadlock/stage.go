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
	// awaited is unset for what Helm waits for only if it is told to.
	awaited bool
}

const (
	beforeRelease = iota - 1
	inRelease
	afterRelease
	inTests
)

// StageOf reads an object's annotations and labels.
func StageOf(annotations, labels map[string]string) *Stage {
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
	s.awaited = s.phase != inRelease || hasWave
	return s
}

// IsHook reports whether the object is created apart from its release.
func (s *Stage) IsHook() bool { return s.phase != inRelease }

func (s *Stage) precedes(other *Stage) bool {
	sameRelease := s.release == other.release || s.release == "" || other.release == ""
	return sameRelease && other.phase != inTests && cmp.Or(s.phase-other.phase, s.weight-other.weight) < 0
}
