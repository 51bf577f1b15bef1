// Package admission serves the webhooks. They gate pods, by their annotations or by a policy; refuse one that may have
// missed a mutation; and tell the author of a workload or a policy what its pods would meet.
package admission

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"ready.io/readygate/internal/budget"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/policy/store"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/mutate"
)

// The paths that the webhook configurations name.
const (
	PodsPath          = "/mutate-pods"
	WorkloadsPath     = "/validate-workloads"
	PoliciesPath      = "/apply-policies"
	ReadyPoliciesPath = "/validate-policies"
	MutationsPath     = "/validate-pods"
	ProbePath         = "/probe"
)

const (
	maxDenial  = 4096
	maxWarning = 512
)

// Options configure the webhooks.
type Options struct {
	Mutate mutate.Options
	// ExcludedNamespaces are those whose pods never reach the pod webhook.
	ExcludedNamespaces []string
	// Cluster is read for namespaces' labels, for hooks that must not be missed, and for what a workload's requirements lead to.
	Cluster gates.Reader
	Policy  query.Policy
	// Policies finds those that choose a pod.
	Policies *store.Store
	// Budget, if set, is charged for each request.
	Budget *budget.Budget
	// Registerer takes the latency histogram; nil keeps none.
	Registerer prometheus.Registerer
}

// Register adds the webhooks to s.
func Register(s webhook.Server, o Options) {
	seconds := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "readygate_admission_seconds",
		Help:    "Time taken to decide an admission request.",
		Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .1, .5, 2.5},
	}, []string{"webhook", "outcome"})
	if o.Registerer != nil {
		o.Registerer.MustRegister(seconds)
	}
	serve := func(path, name string, review func(context.Context, admission.Request, Options) admission.Response) {
		s.Register(path, withRoomForBody(o.Budget, &admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, request admission.Request) admission.Response {
			start := time.Now()
			response := withinBudget(ctx, o.Budget, request, func(ctx context.Context) admission.Response { return review(ctx, request, o) })
			seconds.WithLabelValues(name, outcome(response)).Observe(time.Since(start).Seconds())
			return response
		})}))
	}
	serve(PodsPath, "pods", reviewPod)
	serve(WorkloadsPath, "workloads", reviewWorkload)
	serve(PoliciesPath, "policies", applyPolicies)
	serve(ReadyPoliciesPath, "readypolicies", reviewPolicy)
	serve(MutationsPath, "mutations", (&outages{down: map[part.Key]*time.Time{}}).reviewMutations)
	// The hook fails open, so only a denial shows that it was reached.
	s.Register(ProbePath, withRoomForBody(o.Budget, &admission.Webhook{Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
		return deny("the label " + names.ProbeLabel + " is only for readygate's test of its own webhook")
	})}))
}

func outcome(response admission.Response) string {
	switch {
	case !response.Allowed:
		return "denied"
	case len(response.Patches) > 0:
		return "patched"
	default:
		return "allowed"
	}
}

func deny(message string) admission.Response {
	return admission.Denied(sanitize.Clip(sanitize.Line(message), maxDenial))
}

// allow cleans its warnings, as the API server drops one with a control character in it.
func allow(warnings ...string) admission.Response {
	response := admission.Allowed("")
	for _, warning := range warnings {
		response.Warnings = append(response.Warnings, sanitize.Clip(sanitize.Line(warning), maxWarning))
	}
	return response
}
