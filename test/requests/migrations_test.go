package requests_test

import (
	"flag"
	"fmt"
	"maps"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/test/chart/release"
	"ready.io/readygate/test/fixture"
)

var fleetSize = flag.Int("workloads", 20, "how many Helm releases migrate during a rolling restart")

// fleet is a namespace of Helm releases. With no controllers on this server, the test plays Helm and them.
type fleet struct {
	*release.Release
	t       *testing.T
	meter   *meter
	service *release.Service
	started int
}

func newFleet(t *testing.T) *fleet {
	f := &fleet{Release: release.New(t, server), t: t}
	f.Install()
	server.Grant(t, "system:serviceaccounts:"+f.Namespace, "", rbacv1.PolicyRule{
		APIGroups: []string{"", "apps", "batch"}, Verbs: []string{"get", "list", "watch"},
		Resources: []string{"events", "services", "deployments", "replicasets", "statefulsets", "daemonsets", "jobs", "cronjobs"},
	})
	f.meter, f.service = newMeter(t, f.Account(f.Name)), f.Route()
	return f
}

func (f *fleet) startReplica() *release.Replica {
	f.started++
	replica := f.StartReplica(fmt.Sprint("replica-", f.started), "--kubeconfig="+server.Kubeconfig(f.t, f.meter.config))
	require.Eventually(f.t, replica.Ready, release.Patience, release.Poll)
	f.service.Add(replica)
	require.EventuallyWithT(f.t, func(c *assert.CollectT) { assert.NoError(c, f.Admit()) }, release.Patience, release.Poll)
	return replica
}

func (f *fleet) stop(replica *release.Replica, signal syscall.Signal) {
	replica.Signal(signal)
	replica.Wait()
}

func (f *fleet) create(object client.Object, manager string) {
	object.SetNamespace(f.Workloads)
	assert.NoError(f.t, server.Client.Create(f.t.Context(), object, client.FieldOwner(manager)))
}

func ofRelease(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, Labels: map[string]string{"app.kubernetes.io/managed-by": "Helm"}, Annotations: map[string]string{"meta.helm.sh/release-name": name},
	}
}

func (f *fleet) template(name, requirement string) corev1.PodTemplateSpec {
	meta := metav1.ObjectMeta{Labels: map[string]string{"app": name}, Annotations: fixture.Requires(requirement, "scheduling")}
	return corev1.PodTemplateSpec{ObjectMeta: meta, Spec: f.Pod(nil).Spec}
}

func (f *fleet) deployment(name, requirement string) *appsv1.Deployment {
	template := f.template(name, requirement)
	d := &appsv1.Deployment{ObjectMeta: ofRelease(name), Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template}}
	f.create(d, "helm")
	return d
}

func controlledBy(owner client.Object, apiVersion, kind string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: owner.GetName(), UID: owner.GetUID(), Controller: new(true)}}
}

func (f *fleet) podOf(d *appsv1.Deployment) *corev1.Pod {
	return f.podThroughReplicaSet(controlledBy(d, "apps/v1", "Deployment"), d.Spec.Template)
}

func (f *fleet) podThroughReplicaSet(owners []metav1.OwnerReference, template corev1.PodTemplateSpec) *corev1.Pod {
	set := &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{GenerateName: owners[0].Name + "-", OwnerReferences: owners},
		Spec:       appsv1.ReplicaSetSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	}
	f.create(set, "kube-controller-manager")
	return f.pod(controlledBy(set, "apps/v1", "ReplicaSet"), template)
}

func (f *fleet) pod(owners []metav1.OwnerReference, template corev1.PodTemplateSpec) *corev1.Pod {
	pod := f.Pod(maps.Clone(template.Annotations))
	pod.OwnerReferences = owners
	f.create(pod, "kube-controller-manager")
	return pod
}

// job is suspended, so that no list of its pods is made to explain the wait.
func (f *fleet) job(name string) *batchv1.Job {
	job := &batchv1.Job{ObjectMeta: ofRelease(name), Spec: batchv1.JobSpec{TTLSecondsAfterFinished: new(int32(0)), Suspend: new(true)}}
	job.Labels["step"] = name
	job.Spec.Template.Spec = f.Pod(nil).Spec
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	f.create(job, "helm")
	return job
}

// finish completes a Job and reports that, as the Job controller does, and deletes it at once.
func (f *fleet) finish(job *batchv1.Job) {
	now := metav1.Now()
	job.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1, Conditions: []batchv1.JobCondition{
		{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue, LastTransitionTime: now},
		{Type: batchv1.JobComplete, Status: corev1.ConditionTrue, LastTransitionTime: now},
	}}
	assert.NoError(f.t, server.Client.Status().Update(f.t.Context(), job))
	f.create(&corev1.Event{
		ObjectMeta: metav1.ObjectMeta{GenerateName: job.Name + "."}, Reason: "Completed", FirstTimestamp: now,
		InvolvedObject: corev1.ObjectReference{APIVersion: "batch/v1", Kind: "Job", Namespace: job.Namespace, Name: job.Name, UID: job.UID},
	}, "kube-controller-manager")
	assert.NoError(f.t, server.Client.Delete(f.t.Context(), job, client.PropagationPolicy(metav1.DeletePropagationBackground)))
}

func (f *fleet) awaitCount(apiVersion, kind string, count int, options ...client.ListOption) {
	f.t.Helper()
	require.EventuallyWithT(f.t, func(c *assert.CollectT) {
		var list metav1.PartialObjectMetadataList
		list.APIVersion, list.Kind = apiVersion, kind+"List"
		require.NoError(c, server.Client.List(f.t.Context(), &list, append(options, client.InNamespace(f.Workloads))...))
		assert.Equal(c, count, len(list.Items), kind)
	}, release.Patience, 4*release.Poll)
}

func (f *fleet) awaitRecords(count int) {
	f.t.Helper()
	f.awaitCount(v1alpha1.GroupVersion.String(), "ReadyRecord", count)
}

// awaitNoted waits until the injector has described so many Jobs in Events.
func (f *fleet) awaitNoted(count int) {
	f.t.Helper()
	f.awaitCount("v1", "Event", count, client.MatchingFields{"reason": "Noted"})
}

func inParallel(count int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(8)
	for i := range count {
		group.Go(func() error { do(i); return nil })
	}
	_ = group.Wait()
}

// atRest returns how many requests for workloads, Jobs and records there have been, once a second has passed with none.
func (f *fleet) atRest() int {
	const relevant = "^(GET|POST|PUT|PATCH|DELETE) /(apis/(apps|batch|ready.io)/|api/v1/namespaces/[^/]+/(events|services|pods))"
	last := -1
	require.Eventually(f.t, func() bool {
		before := last
		last = f.meter.count(relevant)
		return before == last
	}, release.Patience, time.Second)
	return last
}

func TestNoWorkloadIsStrandedByARollingRestart(t *testing.T) {
	f, size := newFleet(t), *fleetSize
	old := []*release.Replica{f.startReplica(), f.startReplica()}
	deployments, pods, jobs := make([]*appsv1.Deployment, size), make([]*corev1.Pod, size), make([]*batchv1.Job, size)
	inParallel(size, func(i int) {
		name := fmt.Sprint("shop-", i)
		deployments[i] = f.deployment(name, "job:"+name)
		jobs[i] = f.job(name)
		pods[i] = f.podOf(deployments[i])
	})
	for _, pod := range pods {
		awaitPod(t, pod, fixture.Held("[JobSuspended]"))
	}
	// Each replica looks at a new workload once more when no Job can be about to come.
	require.Eventually(t, func() bool { return time.Since(jobs[size-1].CreationTimestamp.Time) > 8*time.Second }, release.Patience, release.Poll)

	before := f.atRest()
	require.NoError(t, server.Client.Patch(t.Context(), deployments[0], client.RawPatch(types.MergePatchType, []byte(`{"spec": {"replicas": 2}}`))))
	require.Eventually(t, func() bool { return f.atRest() > before }, release.Patience, release.Poll)
	cost := f.atRest() - before
	t.Logf("a change to one of %d workloads cost %d requests", size, cost)
	assert.LessOrEqual(t, cost, 10)

	// A quarter of the Jobs end as each replica starts or stops.
	quarter := func(n int, step func()) {
		done := make(chan struct{})
		go func() {
			defer close(done)
			some := jobs[n*size/4 : (n+1)*size/4]
			inParallel(len(some), func(i int) { f.finish(some[i]) })
		}()
		step()
		<-done
	}
	began := time.Now()
	for i, replica := range old {
		quarter(2*i, func() { f.startReplica() })
		quarter(2*i+1, func() { f.stop(replica, syscall.SIGTERM) })
	}
	for _, pod := range pods {
		awaitPod(t, pod, released)
	}
	f.awaitRecords(size)
	t.Logf("all %d were released and recorded %s after the restart began", size, time.Since(began).Round(time.Second))
}

func TestAJobThatGoesUnwatchedStillCounts(t *testing.T) {
	f := newFleet(t)
	replica := f.startReplica()
	held := func(name, requirement string) (*corev1.Pod, *batchv1.Job) {
		pod, job := f.podOf(f.deployment(name, requirement)), f.job(name)
		awaitPod(t, pod, fixture.Held("[JobSuspended]"))
		return pod, job
	}
	pod, job := held("cut", "job:cut")
	f.meter.whileCut(func() { f.finish(job) })
	awaitPod(t, pod, released)

	// The Job controller's Event has neither labels nor images.
	pod, job = held("down", "job:step=down image=same")
	f.awaitNoted(2)
	f.stop(replica, syscall.SIGKILL)
	f.finish(job)
	f.startReplica()
	awaitPod(t, pod, released)
}

func TestRecords(t *testing.T) {
	f := newFleet(t)
	f.startReplica()
	records := 0
	recordOf := func(owner metav1.OwnerReference, name string, spec map[string]any) *unstructured.Unstructured {
		record := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
		record.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("ReadyRecord"))
		record.SetName(name)
		record.SetLabels(map[string]string{v1alpha1.OwnerLabel: string(owner.UID)})
		record.SetOwnerReferences([]metav1.OwnerReference{owner})
		return record
	}

	t.Log("a workload with no pod gets its record when the Job ends")
	idle := f.deployment("idle", "job:idle")
	f.finish(f.job("idle"))
	records++
	f.awaitRecords(records)
	awaitPod(t, f.podOf(idle), released)

	t.Log("a record that is named after its owner's UID counts, however the requirement is spelt now")
	old := f.deployment("old", "job:old image=same once=true on-failure=fail")
	pod := f.podOf(old)
	awaitPod(t, pod, fixture.Held("[NotFound]"))
	f.create(recordOf(controlledBy(old, "apps/v1", "Deployment")[0], "bc5fdbd4407e391fcce3c4810c25156f",
		map[string]any{"requirement": "job:old image=same once=true", "image": "app"}), "injector")
	awaitPod(t, pod, released)
	records += 2
	f.awaitRecords(records)

	t.Log("a custom controller that the injector may not read")
	rollout := []metav1.OwnerReference{{APIVersion: "argoproj.io/v1alpha1", Kind: "Rollout", Name: "custom", UID: "rollout", Controller: new(true)}}
	cloneSet := []metav1.OwnerReference{{APIVersion: "apps.kruise.io/v1alpha1", Kind: "CloneSet", Name: "custom", UID: "clones", Controller: new(true)}}
	template := f.template("custom", "job:custom")
	newPods := func() []*corev1.Pod {
		return []*corev1.Pod{f.podThroughReplicaSet(rollout, template), f.pod(cloneSet, template)}
	}
	first, job := newPods(), f.job("custom")
	for _, pod := range first {
		awaitPod(t, pod, fixture.Held("[JobSuspended]"))
	}
	f.finish(job)
	records += 2
	f.awaitRecords(records)
	for _, pod := range append(first, newPods()...) {
		awaitPod(t, pod, released)
	}

	t.Log("a record that a quota refuses")
	none := corev1.ResourceList{"count/readyrecords.ready.io": resource.MustParse("0")}
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "records"}, Spec: corev1.ResourceQuotaSpec{Hard: none}}
	f.create(quota, "kubectl")
	quota.Status = corev1.ResourceQuotaStatus{Hard: none, Used: none}
	require.NoError(t, server.Client.Status().Update(t.Context(), quota))
	pod, job = f.podOf(f.deployment("refused", "job:refused")), f.job("refused")
	awaitPod(t, pod, fixture.Held("[JobSuspended]"))
	f.finish(job)
	awaitPod(t, pod, fixture.Held("[NotRemembered]", "exceeded quota"))
	require.NoError(t, server.Client.Delete(t.Context(), quota))
	awaitPod(t, pod, released)
}
