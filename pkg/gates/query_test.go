package gates_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/pkg/gates"
)

func controlledBy(apiVersion, kind, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, Controller: new(true)}}
}

func TestKeyCoversExactlyWhatChangesTheAnswer(t *testing.T) {
	type asker struct {
		gates.Waiter
		gates.Policy
	}
	changes := map[string]func(*asker){
		"pod":       func(a *asker) { a.Pod = "web-2" },
		"node":      func(a *asker) { a.Node = "node-2" },
		"account":   func(a *asker) { a.Account = "other" },
		"namespace": func(a *asker) { a.Namespace = "other" },
		"owner":     func(a *asker) { a.Owners = nil },
		"script":    func(a *asker) { a.Pod = "" },
		"policy":    func(a *asker) { a.AllowSecrets = true },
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
		"pod:app=db min=all":                 {"namespace"},
		"pod:app=web min=all":                {"namespace", "pod"},
		"job:step=migrate":                   {"namespace"},
		`object:cm/x cel="has(data.ready)"`:  {"namespace", "account"},
		"absent:nodes/x":                     {"namespace", "account"},
	} {
		base := asker{Waiter: gates.Waiter{
			Namespace: "shop", Pod: "web-1", Account: "web", Node: "node-1",
			Labels: map[string]string{"app": "web", "pod-template-hash": "5d9"}, Owners: controlledBy("apps/v1", "ReplicaSet", "web-5d9"),
		}}
		key := func(a asker) string { return gates.Bind(parse(t, requirement), a.Waiter, a.Policy).Key() }
		var changed []string
		for name, change := range changes {
			other := base
			change(&other)
			if key(other) != key(base) {
				changed = append(changed, name)
			}
		}
		assert.ElementsMatch(t, append(matter, "script", "policy"), changed, requirement)
	}
}

func TestKeyIsTheSameHoweverTheNamespaceIsWritten(t *testing.T) {
	key := func(requirement string) string {
		return gates.Bind(parse(t, requirement), gates.Waiter{Namespace: "shop", Pod: "p"}, gates.Policy{}).Key()
	}
	assert.Equal(t, key("deploy:db"), key("deployment:shop/db"))
	assert.Equal(t, key("pod:app=db"), key("pod:app=db in=shop"))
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
