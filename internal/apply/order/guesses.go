package order

import "ready.io/readygate/pkg/gates"

// guess is the objects that one webhook may match.
type guess struct {
	steps []*Step // of the webhook
	waits []preference
}

// followGuess has them wait for the webhook, except those that it waits for itself.
func (p *planner) followGuess(g guess) {
	if len(g.waits) == 0 {
		return
	}
	earlier := reachable(g.steps, (*Step).predecessors)
	for _, wait := range g.waits {
		if !earlier[wait.step] {
			wait.step.After = append(wait.step.After, wait.Dependency)
		}
	}
}

// mayComeToMatch says why a webhook may matter to an object that its rules do not match, or else is empty.
func (w *webhook) mayComeToMatch(s *Step) string {
	if len(s.requests) == 0 {
		return ""
	}
	besideServer := s.Namespace == w.server.namespace
	// A server reads its settings through the API too, and no manifest shows that.
	mayBeNeeded := s.GroupKind == definitionKind || besideServer && s.BuiltIn() && len(s.pods) == 0
	mayMakePods := !s.BuiltIn() && s.scope != clusterScoped && !besideServer && len(s.pods) == 0 && !s.isCertificate() && !s.isIssuer()
	anyPod := request{resource: gates.Pods.GroupVersionResource, scope: namespaced, namespaceLabels: s.requests[0].namespaceLabels, byController: true}
	for _, h := range w.hooks {
		if mayMakePods && w.configuration.is(gates.MutatingWebhooks) && h.matches(anyPod) != no {
			return "hook " + h.Name + " matches any pods that its operator makes"
		}
		for _, r := range s.requests {
			if len(h.Rules) == 0 && !mayBeNeeded && h.selects(r) != no {
				return "hook " + h.Name + " has no rules yet, and its selectors let it through"
			}
		}
	}
	return ""
}
