package order

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/pkg/gates"
)

// certificateSpec has the fields of cert-manager's Certificate and issuers. Others' kinds of that shape count too.
type certificateSpec struct {
	SecretName string
	IssuerRef  struct{ Name, Kind, Group string }
	CA         struct{ SecretName string }
}

func certificateSpecOf(s *Step) certificateSpec {
	return decode[struct{ Spec certificateSpec }](s.JSON).Spec
}

func (s *Step) isCertificate() bool { return s.Kind == gates.Certificates.Kind }
func (s *Step) isIssuer() bool      { return strings.HasSuffix(s.Kind, "Issuer") }

func (p *planner) indexCertificates() {
	p.issuedBy, p.issuers = map[ID][]*Step{}, map[string][]*Step{}
	for _, s := range p.steps {
		if !s.isCertificate() {
			continue
		}
		if name := certificateSpecOf(s).SecretName; name != "" {
			// With no namespace it is for a cluster-wide issuer, which reads Secrets wherever its controller is told to.
			for _, namespace := range []string{s.Namespace, ""} {
				secret := ID{kindOf(gates.Secrets), namespace, name}
				p.issuedBy[secret] = append(p.issuedBy[secret], s)
			}
		}
	}
}

// sourcesOfSecret returns the Secret, and the Certificates that are written to it.
func (p *planner) sourcesOfSecret(namespace, name string) []*Step {
	return slices.Concat(p.find(kindOf(gates.Secrets), namespace, name), p.issuedBy[ID{kindOf(gates.Secrets), namespace, name}])
}

// injectedCA returns the Certificate whose authority cert-manager is asked to write into a webhook configuration.
func (p *planner) injectedCA(configuration *Step) []*Step {
	namespace, name, _ := strings.Cut(configuration.annotations["cert-manager.io/inject-ca-from"], "/")
	return p.find(kindOf(gates.Certificates), namespace, name)
}

// followIssuer records all that it takes to issue a Certificate.
func (p *planner) followIssuer(s *Step, webhooks []*webhook) {
	if s.isIssuer() {
		s.uses = append(s.uses, p.authorityOf(s)...)
	}
	if !s.isCertificate() {
		return
	}
	ref := certificateSpecOf(s).IssuerRef
	kind := schema.GroupKind{Group: cmp.Or(ref.Group, s.Group), Kind: cmp.Or(ref.Kind, "Issuer")}
	for _, issuer := range p.byKind[kind] {
		if issuer.Name == ref.Name && (issuer.Namespace == s.Namespace || issuer.isClusterIssuer()) {
			s.follow([]*Step{issuer}, "its issuer")
		}
	}
	s.uses = append(s.uses, p.controllersOfCertificates(s.Group)...)
	for _, w := range webhooks {
		if w.namesGroup(s.Group) {
			s.uses = append(s.uses, w.parts...)
		}
	}
}

func (s *Step) isClusterIssuer() bool { return strings.HasSuffix(s.Kind, "ClusterIssuer") }

// authorityOf returns the sources of the Secret that an issuer signs with.
func (p *planner) authorityOf(issuer *Step) []*Step {
	name := certificateSpecOf(issuer).CA.SecretName
	if !issuer.isClusterIssuer() {
		return p.sourcesOfSecret(issuer.Namespace, name)
	}
	found := p.sourcesOfSecret("", name)
	for _, secret := range p.byKind[kindOf(gates.Secrets)] {
		if secret.Name == name {
			found = append(found, secret)
		}
	}
	return found
}

// controllersOfCertificates returns the workloads that are given the right to report on Certificates.
func (p *planner) controllersOfCertificates(group string) []*Step {
	found, known := p.issuers[group]
	if known {
		return found
	}
	for _, s := range p.steps {
		if p.isGivenRightToWrite(s, schema.GroupResource{Group: group, Resource: gates.Certificates.Resource + "/status"}) {
			found = append(found, s)
		}
	}
	p.issuers[group] = found
	return found
}
