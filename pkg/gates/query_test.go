package gates_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/query"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/pkg/gates"
)

func controlledBy(apiVersion, kind, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, Controller: new(true)}}
}

func TestOnlyAnAccessReviewKeepsWaitersFromSharingTheFacts(t *testing.T) {
	changes := map[string]func(*query.Waiter){
		"pod":       func(w *query.Waiter) { w.Pod = "web-2" },
		"node":      func(w *query.Waiter) { w.Node = "node-2" },
		"account":   func(w *query.Waiter) { w.Account = "other" },
		"namespace": func(w *query.Waiter) { w.Namespace = "other" },
		"owner":     func(w *query.Waiter) { w.Owners = nil },
		"labels":    func(w *query.Waiter) { w.Labels = map[string]string{"pod-template-hash": "5d9"} },
		"script":    func(w *query.Waiter) { w.Pod = "" },
	}
	for requirement, matter := range map[string][]string{
		"crd:widgets":                        {},
		"webhook:x":                          {},
		"apiservice:v1.apps":                 {},
		"service:data/db":                    {},
		"service:db":                         {"namespace"},
		"rbac:editor can=get:pods":           {"namespace"},
		"rbac:editor can=get:pods in=*":      {"namespace", "account"},
		"rbac:ann can=get:pods subject=user": {"namespace", "account"},
		"deployment:db":                      {"namespace"},
		"deployment:web":                     {"namespace", "owner"},
		"deployment:data/web":                {"namespace", "account"},
		"daemonset:agent":                    {"namespace"},
		"daemonset:agent node=same":          {"namespace", "node"},
		"pod:db-0":                           {"namespace"},
		"pod:web-1":                          {"namespace", "pod"},
		"pod:app=web":                        {"namespace"},
		"pod:app=web min=all":                {"namespace"},
		"pod:*":                              {"namespace"},
		"job:step=migrate":                   {"namespace", "owner"},
		"job:* selector=step=migrate":        {"namespace"},
		"namespace:shop":                     {"namespace"},
		`object:cm/x cel="has(data.ready)"`:  {"namespace", "account"},
		"absent:nodes/x":                     {"namespace", "account"},
	} {
		base := query.Waiter{
			Namespace: "shop", Pod: "web-1", Account: "web", Node: "node-1",
			Labels: map[string]string{"app": "web", "pod-template-hash": "5d9"}, Owners: controlledBy("apps/v1", "ReplicaSet", "web-5d9"),
		}
		key := func(w query.Waiter) part.Key { return query.Bind(parse(t, requirement), w, query.Policy{}).Key }
		var changed []string
		for name, change := range changes {
			other := base
			change(&other)
			if key(other) != key(base) {
				changed = append(changed, name)
			}
		}
		assert.ElementsMatch(t, append(matter, "script"), changed, requirement)
	}
}

func TestKeyIsTheSameHoweverTheNamespaceIsWritten(t *testing.T) {
	key := func(requirement string) part.Key {
		return query.Bind(parse(t, requirement), query.Waiter{Namespace: "shop", Pod: "p"}, query.Policy{}).Key
	}
	assert.Equal(t, key("deploy:db"), key("deployment:shop/db"))
	assert.Equal(t, key("pod:app=db"), key("pod:app=db in=shop"))
	assert.Equal(t, key("job:*"), key("job:* on-failure=start"))
	assert.NotEqual(t, key("deployment:db"), key("deployment:db min=1"))
}

func TestDependingOnOneselfFails(t *testing.T) {
	w := newWorld(t)
	w.policy.AllowCrossNamespace = true
	w.waiter.Labels = map[string]string{"pod-template-hash": "5d9"}
	w.job("x", "labels: {step: migrate}", "")
	for _, c := range []struct {
		owners           []metav1.OwnerReference
		own, other, seen string
	}{
		{nil, "pod:waiter", "pod:kube-public/waiter", "Pod $NS/waiter"},
		{controlledBy("batch/v1", "Job", "x"), "job:x", "job:y", "Job $NS/x"},
		{controlledBy("batch/v1", "Job", "x"), "job:step=migrate", "job:step=seed", "Job $NS/x"},
		{controlledBy("apps/v1", "ReplicaSet", "web-api-5d9"), "deployment:web-api min=1", "deployment:web", "Deployment $NS/web-api"},
		{controlledBy("apps/v1", "StatefulSet", "x"), "statefulset:$NS/x", "daemonset:x", "StatefulSet $NS/x"},
		{controlledBy("apps/v1", "DaemonSet", "x"), "daemonset:x node=same", "statefulset:x", "DaemonSet $NS/x"},
	} {
		w.waiter.Owners = c.owners
		w.blocked(gates.Failed, c.own, "SelfDependency", c.seen)
		assert.Equal(t, gates.Waiting, w.check(c.other).State, c.other)
	}
	w.waiter.Owners = controlledBy("batch.example.com/v1", "Job", "x")
	w.held("job:x", "JobNotStarted")
}
