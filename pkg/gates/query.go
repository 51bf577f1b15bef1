package gates

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"ready.io/readygate/pkg/requires"
)

const parallelParts = 16

// Waiter is whoever asks. With no Pod it is a person or a script, who reads
// with their own credentials, so no tenancy rule applies.
type Waiter struct {
	Namespace, Pod, Account, Node string
	Labels                        map[string]string
	Owners                        []metav1.OwnerReference
	App                           App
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
	home       string  // the waiter's namespace, for a person's dry runs, a set's parts, with serves, or for a turn at CEL
	serves     []string
	routeDelay time.Duration
	admitted   bool     // an access review has shown that the waiter could read the target for itself
	resolved   Resource // what the requirement's resource was found to mean, if that is settled
	// inOwnNamespace lets a pod be told of the other objects beside its target.
	inOwnNamespace bool
	// For once=true and image=same, a pod's query knows its origin and how the requirement was written.
	// The part that it leaves the rest to knows the workload's image, and when and how it was installed.
	origin         origin
	written, image string
	installed      int64
	byHelm         bool
	set            setFacts
}

// Bind ties a requirement to a waiter. It reads nothing.
func Bind(r requires.Requirement, w Waiter, p Policy) Query {
	w.Namespace = cmp.Or(w.Namespace, metav1.NamespaceDefault)
	q := Query{r: r}
	q.r.Namespace, q.routeDelay = "", p.RouteDelay
	if row := kinds[r.Kind]; !row.public || row.target.Namespaced {
		q.namespace = cmp.Or(r.Namespace, w.Namespace)
	}
	if r.Kind == requires.Namespace {
		q.namespace = r.Name
	} else if r.Namespace == requires.Every {
		q.namespace = metav1.NamespaceAll
	}
	if r.SameNode {
		q.node = w.Node
	}
	if w.Pod == "" {
		q.home = w.Namespace
		return q
	}
	q.forPod, q.policy = true, p
	if r.Once || r.SameImage {
		q.origin, q.written = originOf(r, w), r.String()
	}
	if r.Kind == requires.CRD && len(w.serves) > 0 {
		q.home, q.serves = w.Namespace, w.serves
	}
	if q.mayNeedReview(w.Namespace) {
		q.asker = account{w.Namespace, cmp.Or(w.Account, "default")}
	}
	q.inOwnNamespace = q.namespace == w.Namespace && !p.AllowCrossNamespace
	switch here := q.namespace == w.Namespace; {
	case !r.IsSet() && here:
		q.self = selfIn(r, w)
	case r.IsSet() && (here || q.namespace == metav1.NamespaceAll):
		q.set.own = w.ownIn(r)
	}
	if r.Kind == requires.Helm || r.Kind == requires.Namespace {
		q.home = cmp.Or(q.asker.namespace, q.namespace)
	}
	return q
}

// Key is equal for queries that always have the same answer.
func (q Query) Key() string {
	return fmt.Sprintf("%s %#v", q.r, q.facts)
}

// Kind is that of the query's requirement.
func (q Query) Kind() requires.Kind { return q.r.Kind }

// Check answers the query. An error while looking becomes a Waiting result
// with a reason of its own.
func (q Query) Check(ctx context.Context, cluster Cluster) Result {
	own, parts := q.Step(ctx, cluster)
	results := make([]Result, len(parts))
	var group errgroup.Group
	group.SetLimit(parallelParts)
	for i, part := range parts {
		group.Go(func() error {
			results[i] = part.Check(ctx, cluster)
			return nil
		})
	}
	_ = group.Wait()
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
	if err != nil {
		blocker := c.explain(err)
		blocker.Notes, blocker.MutatesPods = result.Notes, result.MutatesPods
		result, c.parts, c.members = blocker, nil, nil
	}
	if result = q.giveUp(result); q.set.member && !q.r.IsSet() {
		result.subject = c.asChild(result).Requirement
	}
	for _, m := range c.members {
		result.partNames = append(result.partNames, m.String())
	}
	return result, append(c.parts, c.bindParts(c.members)...)
}

// Join is the second half. It takes what Step returned, with the result of each part in place of its query.
func (q Query) Join(own Result, parts []Result) Result {
	if len(parts) == 0 {
		return own
	}
	if own.partNames != nil {
		return q.joinSet(own, parts)
	}
	if q.selectsOwnJob() && slices.Contains(parts[0].jobs, q.self) {
		return selfDependency(jobs.ref(q.namespace, q.self))
	}
	result := parts[0] // the rest, for any waiter
	result.Notes, result.Remember = slices.Concat(own.Notes, result.Notes), own.Remember
	return result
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
	members   []part // of a set, which become parts too
	// A match of "*" has been read by the list already.
	matched bool
	listed  []byte
	memo    *memo
}

func (c *check) run(ctx context.Context, row kind) (Result, error) {
	if err := validateSelector(c.r); err != nil {
		return c.invalid(err), nil
	}
	if c.origin != (origin{}) {
		return c.forWorkload(ctx)
	}
	if c.r.Resource != "" && c.resolved == (Resource{}) {
		return c.inEveryGroup(ctx, row)
	}
	return c.runOn(ctx, row, cmp.Or(c.resolved, row.target))
}

func (c *check) runOn(ctx context.Context, row kind, resource Resource) (Result, error) {
	c.target, c.mayQuote = resource.ref(c.namespace, c.r.Name), !c.forPod || c.admitted
	if c.r.IsSet() {
		c.target.name = ""
	}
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
	if own, ok := ownKinds[resource.GroupResource()]; ok && c.r.Kind == requires.Object && !c.r.Test.IsSet() {
		judge := *c
		judge.r.Kind, judge.r.Webhook.Type, judge.r.Resource = own.Kind, own.Webhook.Type, ""
		c, row = &judge, kinds[own.Kind]
	}
	if c.r.Name == requires.Every && c.r.Kind != requires.Manifest {
		return c.everyMatch(ctx, row)
	}
	return row.check(c, ctx)
}

// forAnyWaiter returns the rest of a check whose waiter no longer matters, so that thousands can share its reads.
// Of rbac, the access reviews are the answer itself, and the parts of a set are shared instead.
func (c *check) forAnyWaiter() (Query, bool) {
	reviewed := c.asker != account{} && c.mayQuote
	if c.undivided || c.r.Kind == requires.RBAC || c.r.Kind == requires.Helm || c.r.Kind == requires.Namespace || !reviewed && !c.selectsOwnJob() {
		return Query{}, false
	}
	q := c.Query
	q.asker, q.admitted, q.resolved = account{}, c.mayQuote, c.target.resource
	if q.r.Test.CEL != "" {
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
	if r.Test.CEL != "" {
		if _, err := compileCEL(r.Test.CEL); err != nil {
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
