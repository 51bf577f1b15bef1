package order

import (
	"cmp"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// webhook is the hooks of one configuration that share a server. They come to work together.
type webhook struct {
	configuration *Step
	hooks         []hook
	server        server
	// parts are the configuration, the server, and whatever completes the configuration.
	parts []*Step
	works *Condition
}

func (p *planner) webhooks() (all []*webhook) {
	for _, resource := range gates.Webhooks {
		for _, configuration := range p.byKind[kindOf(resource)] {
			own := p.splitByServer(configuration)
			for _, w := range own {
				w.works = w.condition(resource, len(own) == 1)
			}
			all = append(all, own...)
		}
	}
	for _, w := range all {
		w.parts = slices.Concat([]*Step{w.configuration}, w.server.steps(), p.injectedCA(w.configuration), p.completers(w, all))
	}
	return all
}

func (p *planner) splitByServer(configuration *Step) (all []*webhook) {
	byService := map[admissionv1.ServiceReference]*webhook{}
	for _, written := range decode[admissionv1.ValidatingWebhookConfiguration](configuration.JSON).Webhooks {
		service := orZero(written.ClientConfig.Service)
		service.Path, service.Port = nil, nil
		if byService[service] == nil {
			byService[service] = &webhook{configuration: configuration, server: p.serverAt(service.Namespace, service.Name)}
			all = append(all, byService[service])
		}
		byService[service].hooks = append(byService[service].hooks, newHook(written))
	}
	return all
}

func (w *webhook) condition(resource gates.Resource, isWholeConfiguration bool) *Condition {
	names, subject := []string{w.configuration.Name}, w.configuration.String()
	if !isWholeConfiguration {
		names = nil
		for _, h := range w.hooks {
			names = append(names, h.Name)
		}
		subject = "hook " + sanitize.FirstFew(names, ", ") + " of " + subject
	}
	options := requires.WebhookOptions{Type: "validating"}
	if resource == gates.MutatingWebhooks {
		options.Type = "mutating"
	}
	c := &Condition{Text: subject + " works", Loaded: resource.Ref("", w.configuration.Name), Requirements: w.server.rolledOut()}
	for _, service := range w.server.service {
		c.Drained = gates.Services.Ref(service.Namespace, service.Name)
	}
	for _, name := range names {
		c.Requirements = append(c.Requirements, requires.Requirement{Kind: requires.Webhook, Name: name, Webhook: options})
	}
	return c
}

// completers returns the workloads beside the server that are there to write its caBundle or its rules, such as a
// chart's certificate Job. An account that also runs a hook's server has that right for the server's sake.
func (p *planner) completers(w *webhook, all []*webhook) (found []*Step) {
	if !slices.ContainsFunc(w.hooks, func(h hook) bool { return len(h.Rules) == 0 || len(h.ClientConfig.CABundle) == 0 }) {
		return nil
	}
	ofServers := map[*account]bool{}
	for _, other := range all {
		for _, s := range other.server.workloads {
			ofServers[p.accountOf(s.Namespace, s.pods[0])] = true
		}
	}
	configurations := schema.GroupResource{Group: w.configuration.Group, Resource: w.configuration.plural}
	for _, s := range p.workloads[w.server.namespace] {
		if !ofServers[p.accountOf(s.Namespace, s.pods[0])] && p.isGivenRightToWrite(s, configurations) {
			found = append(found, s)
		}
	}
	return found
}

func (w *webhook) namesGroup(group string) bool {
	return slices.ContainsFunc(w.hooks, func(h hook) bool {
		return slices.ContainsFunc(h.Rules, func(rule admissionv1.RuleWithOperations) bool { return slices.Contains(rule.APIGroups, group) })
	})
}

// steps are those that must be applied before the webhook is checked.
func (w *webhook) steps() []*Step { return append(w.server.steps(), w.configuration) }

// interception is how a webhook bears on one object.
type interception struct {
	likelihood
	why string
	// refusesPods says that the object's controller may be unable to create pods while the webhook does not work.
	refusesPods bool
}

func (w *webhook) intercepts(requests []request) (found interception) {
	for _, h := range w.hooks {
		for _, r := range requests {
			match := h.matches(r)
			if match == no {
				continue
			}
			found.refusesPods = found.refusesPods || h.failsClosed() && r.byController
			if match > found.likelihood {
				verb, what := map[likelihood]string{yes: "matches", maybe: "may match"}[match], "it"
				if r.byController {
					what = "its " + r.resource.Resource
				}
				found.likelihood, found.why = match, fmt.Sprintf("hook %s %s %s", h.Name, verb, what)
			}
		}
	}
	return found
}

// followWebhook has each object that a webhook is sure to match wait for it, unless its server needs the object.
// It returns those that the webhook may match.
func (p *planner) followWebhook(w *webhook) guess {
	needed := reachable(w.parts, func(s *Step) []*Step { return s.uses })
	steps := w.steps()
	g := guess{steps: steps}
	var exempt, unmatched []*Step
	for _, s := range p.steps {
		found := w.intercepts(s.requests)
		switch {
		case s == w.configuration:
		case needed[s] && found.likelihood == no:
			unmatched = append(unmatched, s)
		case needed[s]:
			exempt = append(exempt, s)
			w.letPass(s, found)
		case found.likelihood == yes:
			s.After = append(s.After, Dependency{steps, w.works, found.why})
		default:
			if why := cmp.Or(found.why, w.mayComeToMatch(s)); why != "" {
				g.waits = append(g.waits, preference{s, Dependency{steps, w.works, why}})
			}
		}
	}
	w.works.Needs = slices.Concat(exempt, unmatched)
	if len(exempt) > 0 {
		p.note("%s comes after what its own server needs, and so misses %s", w.configuration, sanitize.FirstFew(Names(exempt), ", "))
	}
	// A hook with no server would hold up the rest of the cluster, too.
	p.preferred = append(p.preferred, preference{w.configuration, Dependency{Steps: unmatched, Why: "its server needs that"}})
	return g
}

// letPass holds the configuration back until something that its server needs is past admission.
func (w *webhook) letPass(needed *Step, found interception) {
	d := Dependency{Steps: []*Step{needed}, Why: "its server needs that, and " + found.why}
	if found.refusesPods {
		d.Condition = needed.hasPod()
	}
	w.configuration.After = append(w.configuration.After, d)
}
