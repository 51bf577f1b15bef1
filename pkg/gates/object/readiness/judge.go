// Package readiness decides whether one Kubernetes object works, from the object and its CRD alone.
// It does no I/O and does not read the clock. docs/concepts/readiness.md describes the decision.
package readiness

import (
	"context"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// Input is all that an answer depends on.
type Input struct {
	// Object must have its apiVersion and kind, which the items of a built-in list lack.
	Object   *unstructured.Unstructured
	Resource schema.GroupResource
	// CRD is nil for a built-in or aggregated resource. It is not needed if there is a Test.
	CRD *Definition
	// CRDUnread says that there may be a CRD, which the caller could not read. Then only a plain sign in the
	// object is a pass, and the caller should report its failure to read in place of an Unknown answer.
	CRDUnread bool
	Test      requires.Test
	Now       time.Time
}

// subject is an Input with the parts that every step reads.
type subject struct {
	Input
	spec, status  fields
	awaitsAddress bool
}

func newSubject(in Input) *subject {
	status := fieldsOf(in.Object.Object["status"])
	return &subject{Input: in, spec: fieldsOf(in.Object.Object["spec"]), status: status, awaitsAddress: awaitsAddress(status)}
}

// Judge takes the first that fits of the Test, the annotations, a built-in rule and the general signs.
// The context only interrupts CEL.
func Judge(ctx context.Context, in Input) Answer {
	s := newSubject(in)
	annotations := in.Object.GetAnnotations()
	switch {
	case in.Object.GetDeletionTimestamp() != nil:
		return notYet(reasons.Terminating, "%s is being deleted", s).
			withHint("It must be created again; if it lingers, see its finalizers: %s", s.kubectl("describe"))
	case in.Test.IsSet():
		return s.byTest(ctx)
	// The annotations of a CRD are about its objects, and not about itself.
	case HasOwnRule(annotations) && in.Resource != gates.CRDs.GroupResource():
		return s.byAnnotations(ctx, annotations, s.String(), s.kubectl("edit"))
	case in.CRD.HasOwnRule():
		return s.byAnnotations(ctx, in.CRD.annotations, "CRD "+in.Resource.String(), "kubectl edit crd "+in.Resource.String())
	}
	return s.byDefault(ctx)
}

func (s *subject) byDefault(ctx context.Context) Answer {
	if stopped, ok := s.stoppedByAuthor(); ok {
		return stopped
	}
	if s.Resource == leases {
		return s.byLease()
	}
	if r := ruleFor(s.Resource.Group, s.Object.GetKind()); r != nil {
		return s.byRule(ctx, r)
	}
	return s.withoutRule()
}

func (s *subject) withoutRule() Answer {
	if s.isBuiltIn() {
		return s.byKstatus()
	}
	return s.bySigns()
}

func (s *subject) isBuiltIn() bool {
	group := s.Resource.Group
	return s.CRD == nil && !s.CRDUnread && (!strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io"))
}

func (s *subject) String() string {
	return gates.Quote(s.Object.GetKind() + " " + gates.JoinNonEmpty("/", s.Object.GetNamespace(), s.Object.GetName()))
}

// kubectl returns a command that applies a verb to the object.
func (s *subject) kubectl(verb string) string {
	return gates.Kubectl(s.Object.GetNamespace(), verb, s.Resource.String(), s.Object.GetName())
}

// blocked is the usual blocker, whose cause the object itself tells.
func (s *subject) blocked(reason, format string, args ...any) Answer {
	return notYet(reason, format, args...).withHint("See why: %s", s.kubectl("describe"))
}

// failed is a blocker that nothing but a change to the object will remove.
func (s *subject) failed(format string, args ...any) Answer {
	return s.blocked(reasons.ObjectFailed, format, args...).because("", s.summary()).as(Failed)
}

// stale has a blocker if the condition, or failing that the status, says that it describes an older generation.
func (s *subject) stale(condition fields) []Answer {
	observed, ok := number(condition["observedGeneration"])
	if !ok {
		observed, ok = number(s.status["observedGeneration"])
	}
	if !ok || observed >= s.Object.GetGeneration() || s.Test.IgnoreGeneration {
		return nil
	}
	return []Answer{notYet(gates.ReasonStaleStatus, "the status of %s describes generation %d, not %d", s, observed, s.Object.GetGeneration()).
		withHint("Its controller has not seen the latest change; if this lasts, check that it runs. If it never updates observedGeneration, add generation=ignore to the requirement.")}
}
