package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/fixture"
)

// racesAtOnce keeps two cores busy.
const racesAtOnce = 10

type founding struct {
	name string
	// Variants take turns.
	variants []setUp
}

var foundings = []founding{
	{"A binding, and its role's rules, come late", []setUp{staged(fixture.LateBinding, waitForAccount)}},
	{"A Ready webhook is not listening yet", []setUp{staged(fixture.DeafWebhook, waitForDeployment)}},
	{"A webhook's route comes late", []setUp{staged(fixture.LateWebhookRoute, waitForDeployment)}},
	{"A Service's route comes late", []setUp{staged(fixture.LateServiceRoute, waitForDeployment)}},
	{"A CRD gets its version late", []setUp{staged(fixture.LateVersion, waitForPolicies)}},
	{"A binding is deleted and recreated", []setUp{flapping, lingering}},
	{"A controller reads discovery before its CRD", []setUp{staged(fixture.LateCRD, waitForPodDefaults)}},
}

// flakes runs each founding race many times, each time with new timing, in three arms.
func (r *run) flakes(ctx context.Context) error {
	if err := r.loadKubectl(ctx); err != nil {
		return err
	}
	if err := r.letPodsWait(ctx); err != nil {
		return err
	}
	for _, f := range foundings {
		r.Races = append(r.Races, report.Race{Name: f.name})
	}
	var mu sync.Mutex
	var failures, restarts, others, done int
	total := r.scaled(200) * len(foundings)
	err := inParallel(ctx, total, racesAtOnce, func(ctx context.Context, i int) error {
		which, round := i%len(foundings), i/len(foundings)
		variants := foundings[which].variants
		h := &heat{lab: r.lab, random: newDice(r.Seed, i+1), round: round / len(variants)}
		ends, err := h.run(ctx, variants[round%len(variants)])
		if err != nil {
			return fmt.Errorf("%s, round %d: %w", foundings[which].name, round, err)
		}

		mu.Lock()
		defer mu.Unlock()
		race := &r.Races[which]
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
		if done++; done%50 == 0 {
			log.Printf("%d of %d races run; %d failed with readygate", done, total, failures)
		}
		return nil
	})
	r.Add("Failures with readygate", float64(failures), "", report.AtMost(0))
	r.Add("Restarts with readygate", float64(restarts), "", report.AtMost(0))
	r.Add("Failures, in any arm, other than the race's own fault", float64(others), "", nil)
	return err
}

// letPodsWait grants what kubectl wait needs. It goes to a group, so that it is not the binding that rbac: looks for.
func (r *run) letPodsWait(ctx context.Context) error {
	name, verbs := metav1.ObjectMeta{Name: "kubectl-wait"}, []string{"get", "list", "watch"}
	for _, object := range []client.Object{
		&rbacv1.ClusterRole{ObjectMeta: name, Rules: slices.Concat(
			fixture.Rules("", "serviceaccounts", verbs...), fixture.Rules("apps", "deployments", verbs...),
			fixture.Rules(crds.Group, "customresourcedefinitions", verbs...), fixture.Rules(rbacv1.GroupName, "rolebindings", verbs...),
		)},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: name,
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "system:serviceaccounts"}},
		},
	} {
		if err := r.Client.Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}
