package chart_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/test/chart/release"
)

func clientAs(t *testing.T, r *release.Release, account string) client.Client {
	c, err := client.New(r.Account(account), client.Options{Mapper: server.Client.RESTMapper(), DryRun: new(true)})
	require.NoError(t, err)
	return c
}

func TestPolicyConfinesTheInjectorsPodWrites(t *testing.T) {
	t.Parallel()
	r := release.New(t, server)
	newPod := func(gates ...corev1.PodSchedulingGate) *corev1.Pod {
		pod := r.Pod(map[string]string{"note": "kept", "ready.io/requires": "crd:widgets"})
		pod.Labels, pod.Finalizers, pod.Spec.SchedulingGates = map[string]string{"app": "kept"}, []string{"example.com/kept"}, gates
		require.NoError(t, server.Client.Create(t.Context(), pod))
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse})
		require.NoError(t, server.Client.Status().Update(t.Context(), pod))
		return pod
	}
	other := corev1.PodSchedulingGate{Name: "example.com/quota"}
	held, notHeld := newPod(corev1.PodSchedulingGate{Name: "ready.io/dependencies"}, other), newPod(other)
	plain, large, huge := r.Pod(nil), r.Pod(manyKeys(1000)), r.Pod(manyKeys(1001))
	large.Labels = manyKeys(5000)
	for _, pod := range []*corev1.Pod{plain, large, huge} {
		require.NoError(t, server.Client.Create(t.Context(), pod))
	}
	r.Install()

	type write struct {
		pod    *corev1.Pod
		status bool
		patch  string
	}
	send := func(as client.Client, w write) error {
		patch := client.RawPatch(types.StrategicMergePatchType, []byte(w.patch))
		if w.status {
			return as.Status().Patch(t.Context(), w.pod.DeepCopy(), patch)
		}
		return as.Patch(t.Context(), w.pod.DeepCopy(), patch)
	}
	const (
		image   = `{"spec":{"containers":[{"name":"app","image":"other"}]}}`
		verdict = `{"metadata":{"annotations":{"ready.io/verdict":"ready"}},"status":{"conditions":[{"type":"ready.io/DependenciesReady","status":"True"}]}}`
		lift    = `"spec":{"schedulingGates":[{"$patch":"delete","name":"ready.io/dependencies"}]`
		fail    = `{"status":{"phase":"Failed","reason":"TimedOut","message":"waited"}}`
	)
	injector, admin := clientAs(t, r, r.Name), client.NewDryRunClient(server.Client)
	awaitRefusal(t, "nothing in a pod's spec", func() error { return send(injector, write{plain, false, image}) })

	for name, w := range map[string]write{
		"a verdict":                          {held, true, verdict},
		"a verdict on a pod with no entries": {plain, true, verdict},
		"a verdict on a large pod":           {large, true, verdict},
		"its label":                          {held, false, `{"metadata":{"labels":{"ready.io/gated":"true"}}}`},
		"lifting its gate":                   {held, false, `{"spec":{"schedulingGates":[{"$patch":"delete","name":"ready.io/dependencies"}]}}`},
		"a lift that another webhook labels": {held, false, `{"metadata":{"labels":{"team":"a"},"annotations":{"note":"x"}},` + lift + `}}`},
		"failing a pod that its gate holds":  {held, true, fail},
	} {
		assert.NoError(t, send(injector, w), name)
	}
	for name, c := range map[string]struct {
		write
		refusal string
	}{
		"a pod too costly to check":   {write{huge, true, verdict}, "at most 1000 annotations"},
		"an image with a lift":        {write{held, false, `{` + lift + `,"containers":[{"name":"app","image":"other"}]}}`}, "nothing in a pod's spec"},
		"a label with another's gate": {write{notHeld, false, `{"metadata":{"labels":{"app":"x"}},"spec":{"schedulingGates":null}}`}, "only the scheduling gate"},
		"a deadline":                  {write{plain, false, `{"spec":{"activeDeadlineSeconds":1}}`}, "nothing in a pod's spec"},
		"steering a held pod":         {write{held, false, `{"spec":{"nodeSelector":{"a":"b"}}}`}, "nothing in a pod's spec"},
		"a new label":                 {write{plain, false, `{"metadata":{"labels":{"app":"x"}}}`}, "only the label"},
		"a label through status":      {write{held, true, `{"metadata":{"labels":{"app":"x"}}}`}, "only the label"},
		"removing a label":            {write{held, false, `{"metadata":{"labels":null}}`}, "only the label"},
		"an annotation":               {write{held, true, `{"metadata":{"annotations":{"note":"x"}}}`}, "only ready.io/ annotations"},
		"removing an annotation":      {write{held, false, `{"metadata":{"annotations":{"note":null}}}`}, "only ready.io/ annotations"},
		"a finalizer":                 {write{plain, false, `{"metadata":{"finalizers":["example.com/x"]}}`}, "no metadata"},
		"removing a finalizer":        {write{held, false, `{"metadata":{"finalizers":null}}`}, "no metadata"},
		"an owner":                    {write{held, false, `{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Pod","name":"x","uid":"1"}]}}`}, "no metadata"},
		"another gate":                {write{held, false, `{"spec":{"schedulingGates":null}}`}, "only the scheduling gate"},
		"another condition":           {write{held, true, `{"status":{"conditions":[{"type":"Ready","status":"True"}]}}`}, "only the condition"},
		"removing conditions":         {write{held, true, `{"status":{"conditions":null}}`}, "only the condition"},
		"an address":                  {write{held, true, `{"status":{"podIP":"192.0.2.1"}}`}, "a pod's status only"},
		"passing a held pod":          {write{held, true, `{"status":{"phase":"Succeeded"}}`}, "a pod's status only"},
		"failing an ungated pod":      {write{plain, true, fail}, "a pod's status only"},
		"failing another's waiter":    {write{notHeld, true, fail}, "a pod's status only"},
	} {
		assert.ErrorContains(t, send(injector, c.write), c.refusal, name)
		assert.NoError(t, send(admin, c.write), "%s, by someone else", name)
	}
}

func TestInjectorMayWriteOnlyCABundleAndItsOwnObjects(t *testing.T) {
	t.Parallel()
	r, neighbour := release.New(t, server), release.New(t, server)
	r.Install()
	neighbour.Install()
	injector := clientAs(t, r, r.Name)
	patch := func(object client.Object, name, op string) error {
		object.SetName(name)
		return injector.Patch(t.Context(), object, client.RawPatch(types.JSONPatchType, []byte("["+op+"]")))
	}
	const (
		caBundle = `{"op":"add","path":"/webhooks/0/clientConfig/caBundle","value":"Cg=="}`
		rules    = `{"op":"replace","path":"/webhooks/0/rules/0/resources","value":["secrets"]}`
	)
	for _, object := range []client.Object{&admissionv1.MutatingWebhookConfiguration{}, &admissionv1.ValidatingWebhookConfiguration{}} {
		awaitRefusal(t, "may change only caBundle", func() error { return patch(object, r.Name, rules) })
		for _, op := range []string{
			`{"op":"replace","path":"/webhooks/0/clientConfig/service/name","value":"other"}`,
			`{"op":"replace","path":"/webhooks/0/name","value":"other.ready.io"}`,
			`{"op":"add","path":"/webhooks/0/matchConditions","value":[{"name":"never","expression":"false"}]}`,
			`{"op":"remove","path":"/webhooks/0"}`,
			`{"op":"copy","from":"/webhooks/0","path":"/webhooks/1"},{"op":"replace","path":"/webhooks/1/name","value":"other.ready.io"}`,
			`{"op":"add","path":"/metadata/labels/a","value":"b"}`,
		} {
			assert.ErrorContains(t, patch(object, r.Name, op), "may change only caBundle", op)
		}
		assert.NoError(t, patch(object, r.Name, caBundle))
		assert.ErrorContains(t, patch(object, neighbour.Name, caBundle), "cannot patch")
	}

	meta := func(suffix string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Name + suffix, Annotations: map[string]string{corev1.ServiceAccountNameKey: "default"}}
	}
	for _, object := range []client.Object{
		&corev1.Secret{ObjectMeta: meta("-other")},
		&corev1.Secret{ObjectMeta: meta("-tls"), Type: corev1.SecretTypeServiceAccountToken},
		&coordinationv1.Lease{ObjectMeta: meta("-other")},
	} {
		awaitRefusal(t, "may create only its own", func() error { return injector.Create(t.Context(), object) })
	}
	require.NoError(t, server.Client.Delete(t.Context(), &corev1.Secret{ObjectMeta: meta("-tls")}), "the uninstall hook of that name")
	assert.NoError(t, injector.Create(t.Context(), &corev1.Secret{ObjectMeta: meta("-tls")}))
	assert.NoError(t, injector.Create(t.Context(), &coordinationv1.Lease{ObjectMeta: meta("")}))
	assert.ErrorContains(t, injector.Create(t.Context(), r.Pod(nil)), "cannot create")
}

func TestSecretsAreReadableOnlyWithAllowSecrets(t *testing.T) {
	t.Parallel()
	closed, open := release.New(t, server), release.New(t, server)
	closed.Install()
	open.Install("--set=allowSecrets=true")

	allowed := clientAs(t, open, open.Name)
	await(t, "may list", func() bool { return allowed.List(t.Context(), &corev1.SecretList{}) == nil })
	refused := clientAs(t, closed, closed.Name)
	for _, namespace := range []string{closed.Namespace, closed.Workloads} {
		assert.ErrorContains(t, refused.List(t.Context(), &corev1.SecretList{}, client.InNamespace(namespace)), "cannot list")
	}
}

func TestInstallCheckMayOnlyDryRun(t *testing.T) {
	t.Parallel()
	r := release.New(t, server)
	r.Install()
	checker, err := client.New(r.Account(r.Name+"-verify"), client.Options{Mapper: server.Client.RESTMapper()})
	require.NoError(t, err)

	awaitRefusal(t, "only as a dry run", func() error { return checker.Create(t.Context(), r.Pod(nil)) })
	assert.NoError(t, checker.Create(t.Context(), r.Pod(nil), client.DryRunAll))
}
