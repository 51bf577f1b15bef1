package bench

import (
	"context"
	"fmt"
	"log"
	"slices"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/fixture"
)

// racesAtOnce keeps two cores busy.
const racesAtOnce = 10

type raceKind struct {
	name string
	// Variants take turns.
	variants []setUp
}

var races = []raceKind{
	{"A binding, and its role's rules, come late", []setUp{staged(fixture.LateBinding, waitForAccount)}},
	{"A Ready webhook is not listening yet", []setUp{staged(fixture.DeafWebhook, waitForDeployment)}},
	{"A webhook's route comes late", []setUp{staged(fixture.LateWebhookRoute, waitForDeployment)}},
	{"A Service's route comes late", []setUp{staged(fixture.LateServiceRoute, waitForDeployment)}},
	{"A CRD gets its version late", []setUp{staged(fixture.LateVersion, waitForPolicies)}},
	{"A binding is deleted and recreated", []setUp{flapping, lingering}},
	{"A controller reads discovery before its CRD", []setUp{staged(fixture.LateCRD, waitForPodDefaults)}},
}

// flakes runs each race many times, each time with new timing, in three arms.
func (l *lab) flakes() {
	l.loadKubectl()
	l.letPodsWait()
	for _, f := range races {
		l.Races = append(l.Races, report.Race{Name: f.name})
	}
	var mu sync.Mutex
	var failures, restarts, others, done int
	total := scaled(200) * len(races)
	err := inParallel(l.ctx, total, racesAtOnce, func(ctx context.Context, i int) error {
		which, round := i%len(races), i/len(races)
		variants := races[which].variants
		h := &heat{lab: l, random: newDice(l.Seed, i+1), round: round / len(variants)}
		ends, err := h.run(ctx, variants[round%len(variants)])
		if err != nil {
			return fmt.Errorf("%s, round %d: %w", races[which].name, round, err)
		}

		mu.Lock()
		defer mu.Unlock()
		race := &l.Races[which]
		race.Runs++
		for arm, failed := range []*int{armNone: &race.NoWaiting, armIdiom: &race.Idiom, armReadygate: &race.Readygate} {
			if ends[arm].failed {
				*failed++
			}
			if ends[arm].otherFault {
				others++
			}
		}
		if ours := ends[armReadygate]; ours.failed {
			failures, restarts = failures+1, restarts+ours.restarts
		}
		done++
		if done%50 == 0 {
			log.Printf("%d of %d races run; %d failed with readygate", done, total, failures)
		}
		return nil
	})
	l.must(err)
	l.Add("Failures with readygate", float64(failures), "", report.AtMost(0))
	l.Add("Restarts with readygate", float64(restarts), "", report.AtMost(0))
	l.Add("Failures, in any arm, other than the race's own fault", float64(others), "", nil)
}

// letPodsWait grants what kubectl wait needs. It goes to a group, so that it is not the binding that rbac: looks for.
func (l *lab) letPodsWait() {
	name, verbs := metav1.ObjectMeta{Name: "kubectl-wait"}, []string{"get", "list", "watch"}
	l.must(l.Client.Create(l.ctx, &rbacv1.ClusterRole{ObjectMeta: name, Rules: slices.Concat(
		fixture.Rules("", "serviceaccounts", verbs...), fixture.Rules("apps", "deployments", verbs...),
		fixture.Rules("apiextensions.k8s.io", "customresourcedefinitions", verbs...), fixture.Rules(rbacv1.GroupName, "rolebindings", verbs...),
	)}))
	l.must(l.Client.Create(l.ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: name,
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "system:serviceaccounts"}},
	}))
}
