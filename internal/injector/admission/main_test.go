package admission_test

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/yaml"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/injector/admission"
	"ready.io/readygate/pkg/mutate"
	"ready.io/readygate/test/apiserver"
	"ready.io/readygate/test/pods"
	"ready.io/readygate/test/webhooks"
)

const (
	patience = time.Minute
	tick     = 20 * time.Millisecond
	excluded = "kube-public"
	needs    = "crd:widgets.example.com"
)

var options = admission.Options{
	Mutate:             mutate.Options{Image: "registry.example.com/gate:1", ProtocolsImage: "registry.example.com/gate-protocols:1"},
	ExcludedNamespaces: []string{excluded},
}

var (
	server  *apiserver.Server
	serving envtest.WebhookInstallOptions
	// Fuzzing and its workers need no API server, so the first test that does starts it.
	start    = sync.OnceValue(startServers)
	lifetime context.Context
)

func TestMain(m *testing.M) {
	logf.SetLogger(logr.Discard())
	var stop context.CancelFunc
	lifetime, stop = context.WithCancel(context.Background())
	code := m.Run()
	stop()
	if server != nil {
		_ = server.Stop()
		_ = serving.Cleanup()
	}
	os.Exit(code)
}

func startServers() (err error) {
	server, err = apiserver.Start()
	if err != nil {
		return err
	}
	serving.LocalServingHost = "127.0.0.1"
	if err := serving.PrepWithoutInstalling(); err != nil {
		return err
	}
	hooks := webhook.NewServer(webhook.Options{Host: serving.LocalServingHost, Port: serving.LocalServingPort, CertDir: serving.LocalServingCertDir})
	reading := options
	reading.Cluster, err = cluster.New(server.Config, nil)
	if err != nil {
		return err
	}
	admission.Register(hooks, reading)
	hooks.Register("/before", neighbour("before"))
	hooks.Register("/after", neighbour("after"))
	go func() { _ = hooks.Start(lifetime) }()

	// Webhooks run in the order of their configurations' names. Ours is created
	// last, so that seeing it work shows that the others are known too.
	for _, configuration := range []client.Object{
		podHook("a-before", "/before", registrationv1.NeverReinvocationPolicy),
		podHook("z-after", "/after", registrationv1.NeverReinvocationPolicy),
		podHook("readygate", admission.PodsPath, registrationv1.IfNeededReinvocationPolicy),
		workloadHook(),
	} {
		if err := server.Client.Create(lifetime, configuration); err != nil {
			return err
		}
	}
	return awaitWebhooks()
}

func clientConfig(path string) registrationv1.WebhookClientConfig {
	url := fmt.Sprintf("https://%s:%d%s", serving.LocalServingHost, serving.LocalServingPort, path)
	return registrationv1.WebhookClientConfig{URL: &url, CABundle: serving.LocalServingCAData}
}

func podHook(name, path string, reinvocation registrationv1.ReinvocationPolicyType) client.Object {
	// Updates are sent too, to show that they are left alone.
	rule := webhooks.On("pods", registrationv1.Create, registrationv1.Update)
	configuration := webhooks.Hook{Name: name + ".example.com", To: clientConfig(path), Rule: rule}.Mutating(name)
	configuration.Webhooks[0].ReinvocationPolicy = &reinvocation
	return configuration
}

// uncheckedLabel hides a workload from the webhook, as if readygate were installed after it.
const uncheckedLabel = "unchecked"

func workloadHook() client.Object {
	rule := registrationv1.RuleWithOperations{
		Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Update},
		Rule: registrationv1.Rule{APIGroups: []string{"apps", "batch"}, APIVersions: []string{"v1"},
			Resources: []string{"deployments", "statefulsets", "daemonsets", "jobs", "cronjobs"}},
	}
	configuration := webhooks.Hook{Name: "workloads.ready.io", To: clientConfig(admission.WorkloadsPath), Rule: rule}.Validating("readygate")
	configuration.Webhooks[0].ObjectSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: uncheckedLabel, Operator: metav1.LabelSelectorOpDoesNotExist},
	}}
	return configuration
}

func awaitWebhooks() error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "default"}}
	if err := server.Client.Create(lifetime, account); err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(lifetime, tick, patience, true, func(ctx context.Context) (bool, error) {
		pod := pods.New("default", needs)
		podErr := server.Client.Create(ctx, pod, client.DryRunAll)
		_, workloadErr := create(ctx, newWorkload("Deployment", "default", map[string]string{names.Requires: "typo"}), client.DryRunAll)
		return podErr == nil && len(pod.Spec.InitContainers) == 1 && workloadErr != nil, nil
	})
}

func namespace(t *testing.T) string {
	t.Helper()
	require.NoError(t, start())
	return server.Namespace(t)
}

type warnings []string

func (w *warnings) HandleWarningHeader(_ int, _, text string) { *w = append(*w, text) }

// withWarnings returns what kubectl would print for the calls that do makes.
func withWarnings(do func(client.Client) error) ([]string, error) {
	var seen warnings
	config := rest.CopyConfig(server.Config)
	config.WarningHandler, config.WarningHandlerWithContext = &seen, nil
	c, err := client.New(config, client.Options{Scheme: server.Client.Scheme(), Mapper: server.Client.RESTMapper()})
	if err != nil {
		return nil, err
	}
	err = do(c)
	return seen, err
}

func create(ctx context.Context, object client.Object, o ...client.CreateOption) ([]string, error) {
	return withWarnings(func(c client.Client) error { return c.Create(ctx, object, o...) })
}

// admit creates the object, which must draw that warning and no other.
func admit(t *testing.T, warning string, object client.Object, o ...client.CreateOption) {
	t.Helper()
	warnings, err := create(t.Context(), object, o...)
	require.NoError(t, err)
	pods.AssertWarning(t, warning, warnings)
}

func fill(t *testing.T, into any, text string) {
	t.Helper()
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), into))
}
