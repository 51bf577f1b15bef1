package order

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// server is a Service and the workloads behind it, as far as the manifest has them.
type server struct {
	namespace          string
	service, workloads []*Step
	certificates       []*Step // that the workloads use
}

func (p *planner) serverAt(namespace, name string) server {
	found := server{namespace: namespace, service: p.find(kindOf(gates.Services), namespace, name)}
	if found.service == nil {
		return found
	}
	selector := decode[struct{ Spec struct{ Selector labels.Set } }](found.service[0].JSON).Spec.Selector
	if len(selector) == 0 {
		return found
	}
	parsed := selector.AsSelectorPreValidated()
	selected := func(pod corev1.PodTemplateSpec) bool { return parsed.Matches(labels.Set(pod.Labels)) }
	for _, s := range p.workloads[namespace] {
		// A chart often gives its Jobs' pods the labels of its server, but they serve nothing.
		if !s.is(gates.Jobs, gates.CronJobs) && slices.ContainsFunc(s.pods, selected) {
			found.workloads = append(found.workloads, s)
			used := p.usedBy(namespace, s.pods[0].Spec)
			found.certificates = append(found.certificates, slices.DeleteFunc(used, func(s *Step) bool { return !s.isCertificate() })...)
		}
	}
	return found
}

func (s server) steps() []*Step { return slices.Concat(s.workloads, s.service) }

// rolledOut keeps a server that is being replaced from passing for its successor. Its Certificates come first, since they
// say why a Secret is missing.
func (s server) rolledOut() (list []requires.Requirement) {
	kinds := map[string]requires.Kind{
		gates.Deployments.Kind: requires.Deployment, gates.StatefulSets.Kind: requires.StatefulSet, gates.DaemonSets.Kind: requires.DaemonSet,
	}
	for _, c := range distinct(s.certificates) {
		list = append(list, requires.Requirement{Kind: requires.Object, Resource: c.Kind + "." + c.Group, Namespace: c.Namespace, Name: c.Name})
	}
	for _, w := range s.workloads {
		if kinds[w.Kind] != "" && w.BuiltIn() && w.wantsPods() {
			list = append(list, requires.Requirement{Kind: kinds[w.Kind], Namespace: w.Namespace, Name: w.Name})
		}
	}
	return list
}

func (s *Step) wantsPods() bool {
	spec := decode[struct {
		Spec struct {
			Replicas *int
			Suspend  bool
		}
	}](s.JSON).Spec
	return !spec.Suspend && (spec.Replicas == nil || *spec.Replicas > 0)
}

// hasPod is the condition that a workload's controller has got a pod past admission. It is nil if no status tells.
func (s *Step) hasPod() *Condition {
	test := map[string]string{
		gates.Deployments.Kind:  "has(status.updatedReplicas)",
		gates.StatefulSets.Kind: "status.replicas > 0",
		gates.DaemonSets.Kind:   "status.currentNumberScheduled > 0 || status.desiredNumberScheduled == 0",
		gates.Jobs.Kind:         "has(status.active) || has(status.succeeded) || has(status.failed)",
	}[s.Kind]
	if test == "" || !s.BuiltIn() || !s.wantsPods() {
		return nil
	}
	return &Condition{Text: s.String() + " has a pod", Requirements: []requires.Requirement{{
		Kind: requires.Object, Resource: s.plural + "." + s.Group, Namespace: s.Namespace, Name: s.Name, Test: requires.Test{CEL: test},
	}}}
}
