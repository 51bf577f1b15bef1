package gates

import (
	"cmp"
	"context"
	"fmt"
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
	home       string  // the waiter's namespace, for a person's dry runs or with serves
	serves     []string
	routeDelay time.Duration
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

// Check answers the query. An error while looking becomes a Waiting result
// with a reason of its own.
func (q Query) Check(ctx context.Context, cluster Cluster) Result {
	row, ok := kinds[q.r.Kind]
	if !ok {
		return failed("UnsupportedKind", "%s cannot be checked through the API server", q.r.Kind)
	}
	c := &check{Query: q, cluster: cluster}
	result, err := c.run(ctx, row)
	if err == nil {
		return result
	}
	blocker := c.explain(err)
	blocker.Notes, blocker.MutatesPods = result.Notes, result.MutatesPods
	return blocker
}

// check is one evaluation of a query.
type check struct {
	Query
	cluster Cluster
	// mayQuote says that the waiter could read the target for itself.
	mayQuote bool
	target   ref
}

func (c *check) run(ctx context.Context, row kind) (Result, error) {
	if err := validateSelector(c.r); err != nil {
		return c.invalid(err), nil
	}
	if c.r.Resource != "" {
		return c.inEveryGroup(ctx, row)
	}
	return c.runOn(ctx, row, row.target)
}

func (c *check) runOn(ctx context.Context, row kind, resource Resource) (Result, error) {
	c.target, c.mayQuote = resource.ref(c.namespace, c.r.Name), !c.forPod
	if c.forPod && !row.public {
		if admission, err := c.admit(ctx); err != nil || admission.State != Ready {
			return admission, err
		}
	}
	if c.targetsSelf() {
		return selfDependency(c.target), nil
	}
	return row.check(c, ctx)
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
