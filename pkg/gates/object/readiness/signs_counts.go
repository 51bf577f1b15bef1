package readiness

import (
	"regexp"
	"slices"
	"strings"

	"ready.io/readygate/internal/format/reasons"
)

// counter names the status fields that count something which is ready, and those that say how many are wanted.
type counter struct {
	ready []string
	// wanted is a field of the spec, and expected are fields of the status, for a spec that does not say.
	wanted   string
	expected []string
}

var counters = []counter{
	{[]string{"readyReplicas", "availableReplicas"}, "replicas", []string{"desiredReplicas", "replicas"}},
	{[]string{"readyInstances", "availableInstances"}, "instances", []string{"instances"}},
	{[]string{"readyMembers"}, "members", []string{"members"}},
	{[]string{"readyNodes", "availableNodes"}, "", []string{"expectedNodes", "desiredNodes"}},
	{[]string{"readyPods"}, "", []string{"pods"}},
	{[]string{"readyMachineCount"}, "", []string{"machineCount"}},
	{[]string{"numberReady", "numberAvailable"}, "", []string{"desiredNumberScheduled"}},
	{[]string{"currentHealthy"}, "", []string{"desiredHealthy", "expectedMachines"}},
	{[]string{"ready"}, "", []string{"desired", "size", "total", "replicas"}},
}

func (s *subject) readCounts(found *signs) {
	for _, c := range counters {
		if wanted, known := s.wanted(c); known {
			s.readCounter(c, wanted, found)
		}
	}
	if unavailable, _ := number(s.status["unavailableReplicas"]); unavailable > 0 {
		found.bad = append(found.bad, s.blocked(reasons.InProgress, "%s has unavailable replicas", s).because("", text(unavailable)))
	}
	s.readAtLeast("replicas", s.spec["replicas"], found)
	s.readAtLeast("updatedReplicas", s.status["replicas"], found)
	s.readAtLeast("updatedNumberScheduled", s.status["desiredNumberScheduled"], found)
	paths := [][]string{{"ready"}, {"readyReplicas"}}
	if s.CRD != nil {
		paths = append(paths, s.CRD.printedFields...)
	}
	for _, path := range paths {
		if parts := fraction.FindStringSubmatch(text(at(s.status, path...))); parts != nil {
			ready, _ := number(parts[1])
			wanted, _ := number(parts[2])
			s.compare(pathName(path), ready, wanted, found)
		}
	}
}

// readAtLeast reads a count that can be a bad sign, but never a good one: pods that exist need not work.
func (s *subject) readAtLeast(name string, minimum any, found *signs) {
	have, isReported := number(s.status[name])
	if wanted, _ := number(minimum); isReported && have < wanted {
		found.bad = append(found.bad, s.tooFew("status."+name, have, wanted))
	}
}

// fraction is the "2/3" that kubectl prints under READY.
var fraction = regexp.MustCompile(`^(\d{1,9}) ?/ ?(\d{1,9})$`)

func isCount(value any) bool {
	_, isNumber := number(value)
	return isNumber || fraction.MatchString(text(value))
}

func (s *subject) wanted(c counter) (int64, bool) {
	if wanted, ok := number(s.spec[c.wanted]); ok {
		return wanted, true
	}
	for _, name := range c.expected {
		if wanted, ok := number(s.status[name]); ok {
			return wanted, true
		}
	}
	return 0, false
}

func (s *subject) readCounter(c counter, wanted int64, found *signs) {
	isReported := false
	for _, name := range c.ready {
		isReported = isReported || s.status[name] != nil
		if ready, ok := number(s.status[name]); ok {
			s.compare("status."+name, ready, wanted, found)
		}
	}
	// Go's controllers leave out a count of zero.
	declared := slices.IndexFunc(c.ready, func(name string) bool { return name != strings.ToLower(name) && s.CRD.declaresField(name) })
	if !isReported && declared >= 0 && len(s.status) > 0 {
		s.compare("status."+c.ready[declared], 0, wanted, found)
	}
}

func (s *subject) compare(field string, ready, wanted int64, found *signs) {
	if ready < wanted {
		found.bad = append(found.bad, s.tooFew(field, ready, wanted))
	} else if wanted > 0 {
		found.partWorks = true
	}
}

func (s *subject) tooFew(field string, have, wanted int64) Answer {
	return s.blocked(reasons.InProgress, "%s of %s is less than is wanted", field, s).because("", text(have)+" of "+text(wanted))
}
