package gates

import (
	"cmp"
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/pkg/requires"
)

// Waiter is whoever asks. With no Pod it is a person or a script, who reads
// with their own credentials, so no tenancy rule applies.
type Waiter struct {
	Namespace, Pod, Account, Node string
	Labels                        map[string]string
	Owners                        []metav1.OwnerReference
}

// Policy says what pods may ask about beyond their own namespace.
type Policy struct {
	AllowCrossNamespace, AllowSecrets bool
	Grant                             Grant
}

// Grant describes the installation, so that a hint can be a whole command.
// Empty fields take the values of a default installation.
type Grant struct {
	AggregationLabel   string // the key of the label that adds a ClusterRole to the injector's
	Release, Namespace string // of the Helm release
}

// Query is a requirement with those facts about its waiter that can change the
// answer, and no others.
type Query struct {
	requires.Requirement
}

// Bind ties a requirement to a waiter.
func Bind(r requires.Requirement, w Waiter, p Policy) Query {
	r.Namespace = cmp.Or(r.Namespace, w.Namespace)
	return Query{r}
}

// Key is equal for queries that always have the same answer.
func (q Query) Key() string { return fmt.Sprint(q) }

// Check answers the query.
func (q Query) Check(context.Context, Cluster) Result {
	return waiting("UnsupportedKind", "%s: is not checked yet", q.Kind)
}

// Validate finds, without a cluster, the mistakes that parsing cannot.
func Validate(requires.Requirement) error { return nil }
