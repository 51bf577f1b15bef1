package readiness

import (
	"slices"
	"strings"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
)

// stopSwitches are the fields of a spec with which an author stops an object, and the values that do so, in lower case.
var stopSwitches = []struct{ path, values, says string }{
	{"suspend", "true", "is suspended"},
	{"suspended", "true", "is suspended"},
	{"runPolicy.suspend", "true", "is suspended"},
	{"pause", "true", "is paused"},
	{"paused", "true", "is paused"},
	{"stopped", "true", "is stopped"},
	{"shutdown", "true", "is stopped"},
	{"running", "false", "is stopped"},
	{"runStrategy", "halted", "is stopped"},
	{"stopPolicy", "hold holdanddrain", "is stopped"},
	{"state", "paused stopped suspended", "is stopped"},
	{"desiredState", "paused stopped suspended", "is stopped"},
	{"replicas", "0", "wants no replicas"},
}

// stopAnnotations are names that operators use under their own prefix, as in crossplane.io/paused.
var stopAnnotations = strings.Fields("paused paused-replicas pause-reconciliation hibernation stop kubeflow-resource-stopped")

// stoppedByAuthor does not go by the status, since a controller also pauses what is unfinished, such as a canary.
func (s *subject) stoppedByAuthor() (Answer, bool) {
	for _, stop := range stopSwitches {
		value := text(at(s.spec, strings.Split(stop.path, ".")...))
		if value == "" || !slices.Contains(strings.Fields(stop.values), strings.ToLower(value)) {
			continue
		}
		// It is Kueue that suspends what is in a queue, until there is quota for it.
		if strings.HasSuffix(stop.path, "suspend") && at(s.Object.Object, "metadata", "labels", "kueue.x-k8s.io/queue-name") != nil && !s.hasSchedule() {
			return s.blocked(reasons.InProgress, "%s waits in a Kueue queue", s), true
		}
		return s.idle(stop.says).withHint("To start it, change spec.%s: %s", stop.path, s.kubectl("edit")), true
	}
	if s.isBuiltIn() {
		return Answer{}, false
	}
	annotations := fieldsOf(at(s.Object.Object, "metadata", "annotations"))
	for _, key := range namesOf(annotations) {
		name := key[strings.LastIndex(key, "/")+1:]
		if slices.Contains(stopAnnotations, name) && !hasAny(wordsOf(text(annotations[key])), "false", "off", "no") {
			return s.idle("is paused").withHint("To start it, remove the annotation: %s %s", s.kubectl("annotate"), gates.Command(key+"-")), true
		}
	}
	return Answer{}, false
}

func (s *subject) hasSchedule() bool { return !isEmpty(s.spec["schedule"]) }
