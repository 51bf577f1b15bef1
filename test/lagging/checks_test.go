package lagging

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilwait "k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/internal/query"
	"ready.io/readygate/internal/query/tenancy"
	"ready.io/readygate/internal/wait"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
	"ready.io/readygate/test/fixture"
	"ready.io/readygate/test/loopback"
	"ready.io/readygate/test/webhooks"
)

const (
	patience = 45 * time.Second
	tick     = 50 * time.Millisecond
)

var coreV1 = corev1.SchemeGroupVersion

// dependency is a change that the second server must know of before a client can rely on it.
type dependency struct {
	// requirements are the ways to wait for it.
	requirements []string
	change       func()
	// use is what the client does, on the second server.
	use func() error
}

func create(t *testing.T, namespace string, objects ...client.Object) {
	for _, object := range objects {
		object.SetNamespace(namespace)
		require.NoError(t, first.Client.Create(t.Context(), object))
	}
}

func onSecond(cfg *rest.Config) kubernetes.Interface {
	return kubernetes.NewForConfigOrDie(at(cfg, second.Address))
}

func binding(t *testing.T, namespace string) dependency {
	account := onSecond(first.As("system:serviceaccount:" + namespace + ":default"))
	return dependency{
		requirements: []string{"rbac:default", "rbac:default can=list:configmaps", "object:rolebindings/reader", "object:roles/*"},
		change: func() {
			create(t, namespace, fixture.Role("reader", fixture.Rules("", "configmaps", "list")), fixture.Binding("default", "Role", "reader"))
		},
		use: func() error {
			_, err := account.CoreV1().ConfigMaps(namespace).List(t.Context(), metav1.ListOptions{})
			return err
		},
	}
}

func definition(t *testing.T, namespace string) dependency {
	group := namespace + ".example.com"
	return dependency{
		requirements: []string{"crd:widgets." + group},
		change:       func() { create(t, "", fixture.CRD("Widget", "widgets", group, "v1")) },
		use: func() error {
			return onSecond(first.Config).CoreV1().RESTClient().Get().AbsPath("/apis", group, "v1", "widgets").Do(t.Context()).Error()
		},
	}
}

// hookOnSecrets serves a webhook that denies each new Secret of the namespace.
func hookOnSecrets(t *testing.T, namespace string) *registrationv1.ValidatingWebhookConfiguration {
	server := loopback.HTTPS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) == nil {
			review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID}
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(review)
		}
	}), nil)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return webhooks.Hook{
		Name: namespace + ".example.com", Namespace: namespace, Rule: webhooks.On("secrets", registrationv1.Create),
		To: registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: ca},
	}.Validating(namespace)
}

func trySecret(t *testing.T, namespace string) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "trial"}}
	_, err := onSecond(first.Config).CoreV1().Secrets(namespace).Create(t.Context(), secret, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}

func newHook(t *testing.T, namespace string) dependency {
	return dependency{
		requirements: []string{"webhook:" + namespace},
		change:       func() { create(t, "", hookOnSecrets(t, namespace)) },
		use: func() error {
			if trySecret(t, namespace) == nil {
				return errors.New("the hook was not called")
			}
			return nil
		},
	}
}

func deletedHook(t *testing.T, namespace string) dependency {
	hook := hookOnSecrets(t, namespace)
	create(t, "", hook)
	require.Eventually(t, func() bool { return trySecret(t, namespace) != nil }, patience, tick)
	return dependency{
		requirements: []string{"absent:validatingwebhookconfigurations/" + namespace},
		change:       func() { require.NoError(t, first.Client.Delete(t.Context(), hook)) },
		use:          func() error { return trySecret(t, namespace) },
	}
}

var dependencies = map[string]func(*testing.T, string) dependency{
	"a binding": binding, "a CRD": definition, "a new webhook": newHook, "a deleted webhook": deletedHook,
}

func parse(t *testing.T, requirement string) []requires.Requirement {
	list, err := requires.ParseArgs([]string{requirement})
	require.NoError(t, err)
	return list
}

func TestAChangeCountsOnlyOnceEveryServerHasIt(t *testing.T) {
	cfg, _ := balanced(t, first.Config)
	live := connect(t, cfg)
	for name, setUp := range dependencies {
		t.Run(name, func(t *testing.T) {
			namespace := first.Namespace(t)
			d := setUp(t, namespace)
			expect := func(reason string) {
				for _, waiter := range []query.Waiter{{Namespace: namespace}, {Namespace: namespace, Pod: "app"}} {
					for _, requirement := range d.requirements {
						q := query.Bind(parse(t, requirement)[0], waiter, query.Policy{Rules: tenancy.Rules{AllowCrossNamespace: true}})
						require.EventuallyWithT(t, func(c *assert.CollectT) {
							result := q.Check(t.Context(), live)
							assert.Equal(c, reason, result.Reason, "%s for %+v: %+v", requirement, waiter, result)
							assert.NotContains(c, result.Message, "can be asked", "no delay stands in for the answer")
						}, patience, tick)
					}
				}
			}
			thaw := freezeSecond(t)
			d.change()
			expect(gates.ReasonServerBehind)
			require.Error(t, d.use())

			thaw()
			expect("")
			// A server's own informers follow its watch cache by a moment.
			require.EventuallyWithT(t, func(c *assert.CollectT) { assert.NoError(c, d.use()) }, patience, tick)
		})
	}
}

// until waits as the command line does, and calls seen with each blocker's reason.
func until(t *testing.T, cfg *rest.Config, namespace, requirement string, seen func(reason string)) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	report, err := wait.Until(ctx, cfg, parse(t, requirement), wait.Options{Namespace: namespace, Progress: func(report wait.Report) {
		for _, blocker := range report.Blockers() {
			seen(blocker.Reason)
		}
	}})
	require.NoError(t, err, "%+v", report)
}

func TestADryRunMustSucceedOnEveryServer(t *testing.T) {
	namespace := first.Namespace(t)
	d := deletedHook(t, namespace)
	file := filepath.Join(t.TempDir(), "secret.yaml")
	require.NoError(t, os.WriteFile(file, []byte("{apiVersion: v1, kind: Secret, metadata: {name: trial}}"), 0o600))
	thaw := freezeSecond(t)
	d.change()
	until(t, first.Config, namespace, "dryrun:"+file, func(string) {}) // the first server accepts it

	cfg, _ := balanced(t, first.Config)
	denied := false
	until(t, cfg, namespace, "dryrun:"+file, func(reason string) {
		if reason == "Denied" {
			denied = true
			thaw()
		}
	})
	assert.True(t, denied)
	assert.NoError(t, d.use())
}

func TestServersThatCannotBeAskedAreGivenTime(t *testing.T) {
	for name, setUp := range dependencies {
		for i := range setUp(t, first.Namespace(t)).requirements {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				namespace := first.Namespace(t)
				d := setUp(t, namespace)
				changed := time.Now()
				d.change()
				until(t, first.Config, namespace, d.requirements[i], func(string) {})
				assert.GreaterOrEqual(t, time.Since(changed), 2*time.Second, d.requirements[i])
			})
		}
	}
}

func TestServersThatCannotBeToldApartAreAskedByChance(t *testing.T) {
	namespace := first.Namespace(t)
	d := binding(t, namespace)
	freezeSecond(t)
	d.change()
	live := connect(t, perRequest(t, "/api"))
	require.Equal(t, found{some: true}, foundBy(t, live))

	q := query.Bind(parse(t, d.requirements[0])[0], query.Waiter{Namespace: namespace}, query.Policy{})
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Contains(c, q.Check(t.Context(), live).Message, "has yet to learn")
	}, patience, tick)
}

// The lagging server never has the latest version of such an object.
func TestAnObjectThatIsRewrittenWithoutEndHoldsNobody(t *testing.T) {
	namespace := first.Namespace(t)
	binding(t, namespace).change()
	second.Etcd.SetLag(time.Second)
	defer second.Etcd.SetLag(0)
	ctx, stop := context.WithCancel(t.Context())
	var controller sync.WaitGroup
	defer controller.Wait()
	defer stop()
	rewrite := func(ctx context.Context) {
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"synced":%q}}}`, time.Now())
		_, err := first.Clientset.RbacV1().Roles(namespace).Patch(ctx, "reader", types.MergePatchType, patch, metav1.PatchOptions{})
		assert.True(t, err == nil || ctx.Err() != nil, err)
	}
	controller.Go(func() { utilwait.UntilWithContext(ctx, rewrite, 2*tick) })

	for _, requirement := range []string{"rbac:default", "object:roles/reader"} {
		cfg, _ := balanced(t, first.Config)
		until(t, cfg, namespace, requirement, func(string) {})
	}
}
