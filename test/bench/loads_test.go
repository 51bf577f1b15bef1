package bench

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/test/fixture"
)

// load is one way for a namespace to be a bad neighbour. Its clients each create a pod, await its verdict, delete it, and start again.
type load struct {
	name     string
	objects  func(l *lab, namespace string) []client.Object
	requires string
	clients  int
	resident int // pods that wait for good, from the start
}

var loads = []load{
	{name: "A Deployment with 600,000 `args`", objects: denseDeployment, clients: 1,
		requires: numbered("deployment:dense min=%d", 32) + numbered("object:deployments/dense condition=C%d", 32)},
	{name: "A release of 20 MB", objects: helmRecords(1, configMapYAML("a", strings.Repeat("<", 20_000_000))), requires: "helm:r1", clients: 1},
	{name: "Twelve releases of 4 MB", objects: helmRecords(12, strings.Repeat(configMapYAML("a", strings.Repeat("x", 40_000)), 100)),
		requires: numbered("helm:r%d", 12), clients: 1},
	{name: "40 policies of 900 KB", objects: largePolicies, clients: 40},
	{name: "A namespace past its share", requires: numbered("configmap:missing-%d", 64), resident: 170},
	{name: "`pod:* in=*`", objects: mayViewAll, requires: numbered("pod:* in=* min=%d", 64), clients: 1},
}

// tenant is a namespace that has a load's objects.
type tenant struct {
	load
	lab  *lab
	home string
}

func (l *lab) newTenant(load load) tenant {
	t := tenant{load, l, l.namespace().Name}
	var objects []client.Object
	if load.objects != nil {
		objects = load.objects(l, t.home)
	}
	var refused sync.Once
	l.must(inParallel(l.ctx, len(objects), 2, func(ctx context.Context, i int) error {
		objects[i].SetNamespace(t.home)
		err := l.Client.Create(ctx, objects[i])
		if err != nil && strings.Contains(err.Error(), "the limit is") {
			refused.Do(func() { l.b.Log(load.name, "is refused:", err) })
			return nil
		}
		return err
	}))
	l.createPods(t.home, load.resident, func(i int) *corev1.Pod { return t.pod(fmt.Sprint("resident-", i)) })
	return t
}

func (t tenant) pod(name string) *corev1.Pod {
	if t.requires == "" {
		return t.lab.unscheduled(name, nil)
	}
	return t.lab.unscheduled(name, fixture.Requires(t.requires, scheduling))
}

// press goes on until ctx ends. The tenant's own requests may fail: it is the neighbour that must not notice.
func (t tenant) press(ctx context.Context, begun func()) {
	defer begun()
	pods := t.lab.api.CoreV1().Pods(t.home)
	var clients sync.WaitGroup
	for i := range t.clients {
		clients.Go(func() {
			for ctx.Err() == nil {
				pod, err := pods.Create(ctx, t.pod(fmt.Sprint("client-", i)), metav1.CreateOptions{})
				begun()
				for answered := err != nil || t.requires == ""; !answered && ctx.Err() == nil; {
					_, answered = t.lab.pods.await(time.Second, pod, sighting.waiting)
				}
				_ = pods.Delete(context.WithoutCancel(ctx), fmt.Sprint("client-", i), metav1.DeleteOptions{})
				time.Sleep(time.Duration(t.clients) * 50 * time.Millisecond)
			}
		})
	}
	clients.Wait()
}

func denseDeployment(l *lab, _ string) []client.Object {
	d := fixture.Deployment(l.unscheduled("dense", nil))
	d.Spec.Paused, d.Spec.Template.Spec.Containers[0].Args = true, make([]string, 600_000)
	return []client.Object{d}
}

func configMapYAML(name, value string) string {
	return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}, data: {a: " + value + "}}\n"
}

func helmRecords(count int, manifest string) func(*lab, string) []client.Object {
	return func(*lab, string) (records []client.Object) {
		for i := range count {
			records = append(records, helmRecord(fmt.Sprint("r", i+1), manifest))
		}
		return records
	}
}

// helmRecord is a record as Helm stores it, but with no character escaped.
func helmRecord(name, manifest string) *corev1.Secret {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	record := json.NewEncoder(zip)
	record.SetEscapeHTML(false)
	_, _ = record.Encode(struct{ Name, Manifest string }{name, manifest}), zip.Close() // neither can fail on a buffer
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "sh.helm.release.v1." + name + ".v1", Labels: map[string]string{"owner": "helm", "name": name, "version": "1", "status": "deployed"}},
		Data:       map[string][]byte{"release": base64.StdEncoding.AppendEncode(nil, packed.Bytes())},
	}
}

func largePolicies(l *lab, namespace string) (policies []client.Object) {
	_, err := l.Run(l.ctx, "kubectl", "label", "namespace", namespace, "ready.io/policies=enabled")
	l.must(err)
	selector := metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: "app", Operator: metav1.LabelSelectorOpIn, Values: strings.Fields(numbered("%060d", 14_000))},
	}}
	for i := range 40 {
		policies = append(policies, &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "ready.io/v1alpha1", "kind": "ReadyPolicy", "metadata": map[string]any{"name": fmt.Sprint("policy-", i)},
			"spec": map[string]any{"podSelector": selector, "requires": []string{"configmap:a"}},
		}})
	}
	return policies
}

func mayViewAll(_ *lab, namespace string) []client.Object {
	return []client.Object{&rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: namespace}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: "default"}},
	}}
}
