package order

import (
	"fmt"
	"slices"
	"strings"
)

// LoopError says that some objects each wait for the next.
type LoopError struct {
	// Links has one sentence for each object of the loop.
	Links []string
}

func (e *LoopError) Error() string {
	return "the manifest has no order that works: " + strings.Join(e.Links, "; ")
}

// follow makes the steps, if there are any, both something that s waits for and something that it uses.
func (s *Step) follow(steps []*Step, why string) {
	if len(steps) > 0 {
		s.After = append(s.After, Dependency{Steps: distinct(steps), Why: why})
		s.uses = append(s.uses, steps...)
	}
}

// followWithoutLoop leaves out the steps that themselves wait for s.
func (s *Step) followWithoutLoop(d Dependency) {
	if reachable(d.Steps, (*Step).predecessors)[s] {
		d.Steps = slices.DeleteFunc(slices.Clone(d.Steps), func(other *Step) bool { return reachable([]*Step{other}, (*Step).predecessors)[s] })
	}
	if len(d.Steps) > 0 {
		s.After = append(s.After, d)
	}
}

// predecessors returns the steps that must be applied before s. One may be listed twice.
func (s *Step) predecessors() (steps []*Step) {
	for _, d := range s.After {
		steps = append(steps, d.Steps...)
	}
	return steps
}

// Prerequisites are the steps without which s cannot be applied: those that it follows, and those that its conditions need.
func (s *Step) Prerequisites() []*Step {
	steps := s.predecessors()
	for _, d := range s.After {
		steps = append(steps, orZero(d.Condition).Needs...)
	}
	return steps
}

// reachable includes the steps that it starts from.
func reachable(from []*Step, next func(*Step) []*Step) map[*Step]bool {
	seen := map[*Step]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; !seen[s] {
			seen[s] = true
			queue = append(queue, next(s)...)
		}
	}
	return seen
}

func distinct(steps []*Step) (kept []*Step) {
	seen := make(map[*Step]bool, len(steps))
	for _, s := range steps {
		if !seen[s] {
			seen[s] = true
			kept = append(kept, s)
		}
	}
	return kept
}

// link is one step's wait for another.
type link struct {
	from, to *Step
	*Dependency
}

func (l link) String() string {
	if l.Condition == nil {
		return fmt.Sprintf("%s follows %s (%s)", l.from, l.to, l.Why)
	}
	return fmt.Sprintf("%s waits until %s (%s), and that needs %s", l.from, l.Condition.Text, l.Why, l.to)
}

// assignStages searches depth first, and returns the first loop that it meets.
func assignStages(steps []*Step) error {
	const onPath = -1
	var path []link
	var visit func(s *Step) error
	visit = func(s *Step) error {
		if s.Stage == onPath {
			return loopOf(path[slices.IndexFunc(path, func(l link) bool { return l.from == s }):])
		}
		if s.Stage > 0 {
			return nil
		}
		s.Stage = onPath
		highest := 0
		for i := range s.After {
			for _, earlier := range s.After[i].Steps {
				path = append(path, link{s, earlier, &s.After[i]})
				if err := visit(earlier); err != nil {
					return err
				}
				path = path[:len(path)-1]
				highest = max(highest, earlier.Stage)
			}
		}
		s.Stage = highest + 1
		return nil
	}
	for _, s := range steps {
		if err := visit(s); err != nil {
			return err
		}
	}
	return nil
}

func loopOf(links []link) error {
	loop := &LoopError{}
	for _, l := range links {
		loop.Links = append(loop.Links, l.String())
	}
	return loop
}
