package gates

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"ready.io/readygate/pkg/requires"
)

// Waiter is whoever asks. With no Pod it is a person or a script, who reads
// with their own credentials, so no tenancy rule applies.
type Waiter struct {
	Namespace, Pod, Account, Node string
	Labels                        map[string]string
	Owners                        []metav1.OwnerReference
	serves                        []string // the selectors of conversion webhooks that the pod is known to be behind
}

// Policy says what pods may ask about beyond their own namespace.
type Policy struct {
	AllowCrossNamespace, AllowSecrets bool
	Grant                             Grant
	// RouteDelay is how long an endpoint must have been ready before it counts, for pods and people alike.
	// Zero is none; see [DefaultRouteDelay].
	RouteDelay time.Duration
}

// Grant describes the installation, so that a hint can be a whole command.
// Empty fields take the values of a default installation.
type Grant struct {
	AggregationLabel   string // the key of the label that adds a ClusterRole to the injector's
	Release, Namespace string // of the Helm release
	Chart              string // its chart and any flags, as "helm upgrade" takes them
}

// Query is a requirement with those facts about its waiter that can change the
// answer, and no others.
type Query struct {
	r requires.Requirement // without its namespace
	facts
}

// facts is all that a check knows beside the requirement, and all of it is in the Key.
type facts struct {
	namespace  string // where the target is
	forPod     bool
	policy     Policy
	asker      account // set if a tenancy rule may need an access review
	node       string  // set for node=same
	self       string  // the waiter's own pod or workload, if the requirement may mean it
	home       string  // the waiter's namespace, for a person's dry runs, with serves, or for a turn at CEL
	serves     []string
	routeDelay time.Duration
	admitted   bool     // an access review has shown that the waiter could read the target for itself
	resolved   Resource // what the requirement's resource was found to mean, if that is settled
}

// Bind ties a requirement to a waiter. It reads nothing.
func Bind(r requires.Requirement, w Waiter, p Policy) Query {
	w.Namespace = cmp.Or(w.Namespace, metav1.NamespaceDefault)
	q := Query{r: r}
	q.r.Namespace, q.routeDelay = "", p.RouteDelay
	if row := kinds[r.Kind]; !row.public || row.target.Namespaced {
		q.namespace = cmp.Or(r.Namespace, w.Namespace)
	}
	if w.Pod == "" {
		q.home = w.Namespace
		return q
	}
	q.forPod, q.policy = true, p
	if r.Kind == requires.CRD && len(w.serves) > 0 {
		q.home, q.serves = w.Namespace, w.serves
	}
	if q.mayNeedReview(w.Namespace) {
		q.asker = account{w.Namespace, cmp.Or(w.Account, "default")}
	}
	if r.SameNode {
		q.node = w.Node
	}
	if q.namespace == w.Namespace {
		q.self = selfIn(r, w)
	}
	return q
}

// Key is equal for queries that always have the same answer.
func (q Query) Key() string {
	return fmt.Sprintf("%s %#v", q.r, q.facts)
}

// Requirement is what the query asks, with the namespace of its target.
func (q Query) Requirement() requires.Requirement {
	r := q.r
	r.Namespace = q.namespace
	return r
}

// Check answers the query. An error while looking becomes a Waiting result
// with a reason of its own.
func (q Query) Check(ctx context.Context, cluster Cluster) Result {
	own, parts := q.Step(ctx, cluster)
	results := make([]Result, len(parts))
	for i, part := range parts {
		results[i] = part.Check(ctx, cluster)
	}
	return q.Join(own, results)
}

// Step is the first half of Check, for a caller that shares answers among many waiters. It answers what is
// particular to this query, and returns the queries that the rest is left to.
func (q Query) Step(ctx context.Context, cluster Cluster) (own Result, parts []Query) {
	row, ok := kinds[q.r.Kind]
	if !ok {
		return failed("UnsupportedKind", "%s cannot be checked through the API server", q.r.Kind), nil
	}
	c := &check{Query: q, cluster: cluster}
	result, err := c.run(ctx, row)
	if err == nil {
		return result, c.parts
	}
	blocker := c.explain(err)
	blocker.Notes, blocker.MutatesPods = result.Notes, result.MutatesPods
	return blocker, nil
}

// Join is the second half. It takes what Step returned, with the result of each part in place of its query.
func (q Query) Join(own Result, parts []Result) Result {
	if len(parts) == 0 {
		return own
	}
	if q.selectsOwnJob() && slices.Contains(parts[0].jobs, q.self) {
		return selfDependency(jobs.ref(q.namespace, q.self))
	}
	return AllOf(append([]Result{own}, parts...)...)
}

// check is one evaluation of a query.
type check struct {
	Query
	cluster Cluster
	// mayQuote says that the waiter could read the target for itself.
	mayQuote bool
	target   ref
	// undivided keeps the whole answer in this evaluation. Otherwise some may be left to parts.
	undivided bool
	parts     []Query
}

func (c *check) run(ctx context.Context, row kind) (Result, error) {
	if err := validateSelector(c.r); err != nil {
		return c.invalid(err), nil
	}
	if c.r.Resource != "" && c.resolved == (Resource{}) {
		return c.inEveryGroup(ctx, row)
	}
	return c.runOn(ctx, row, cmp.Or(c.resolved, row.target))
}

func (c *check) runOn(ctx context.Context, row kind, resource Resource) (Result, error) {
	c.target, c.mayQuote = resource.ref(c.namespace, c.r.Name), !c.forPod || c.admitted
	if c.forPod && !row.public {
		if admission, err := c.admit(ctx); err != nil || admission.State != Ready {
			return admission, err
		}
	}
	if c.targetsSelf() {
		return selfDependency(c.target), nil
	}
	if shared, ok := c.forAnyWaiter(); ok {
		c.parts = []Query{shared}
		return ready(), nil
	}
	return row.check(c, ctx)
}

// forAnyWaiter returns the rest of a check whose waiter no longer matters, so that thousands can share its reads.
// Of rbac, the access reviews are the answer itself.
func (c *check) forAnyWaiter() (Query, bool) {
	reviewed := c.asker != account{} && c.mayQuote
	if c.undivided || c.r.Kind == requires.RBAC || !reviewed && !c.selectsOwnJob() {
		return Query{}, false
	}
	q := c.Query
	q.asker, q.admitted, q.resolved = account{}, c.mayQuote, c.target.resource
	if q.r.CEL != "" {
		q.home = c.asker.namespace
	}
	if q.selectsOwnJob() {
		q.self = "" // Join looks for it
	}
	return q, true
}

func (c *check) findTarget(ctx context.Context, row kind) (err error) {
	resource := row.target
	if c.r.Resource != "" {
		resource, err = c.resolve(ctx, c.r.Resource)
	}
	c.target = resource.ref(c.namespace, c.r.Name)
	return err
}

// Validate finds, without a cluster, the mistakes that parsing cannot: a bad
// label selector, and CEL that does not compile, is not boolean or costs too much.
func Validate(r requires.Requirement) error {
	if r.CEL != "" {
		if _, err := compileCEL(r.CEL); err != nil {
			return err
		}
	}
	return validateSelector(r)
}

func validateSelector(r requires.Requirement) error {
	if r.Selector == "" {
		return nil
	}
	selector, err := labels.Parse(r.Selector)
	if err != nil {
		return fmt.Errorf("%q is not a label selector: %w", r.Selector, err)
	}
	if selector.Empty() {
		return fmt.Errorf("the selector %q is blank; write one like app=db", r.Selector)
	}
	return nil
}

// invalid does not fail a pod, whose annotation can still be mended.
func (c *check) invalid(err error) Result {
	result := failed("InvalidRequirement", "%s", quote(err.Error())).withHint("Correct the requirement.")
	if c.forPod {
		result.State = Waiting
	}
	return result
}
