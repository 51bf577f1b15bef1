//go:build faults && linux

package faults

import (
	"context"
	"encoding/base64"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/test/fixture"
)

// The steps share one installation, and each adds to its permissions.
func TestTheChartsPermissions(t *testing.T) {
	withOwnInstall(t)
	helm(t, "install", "--create-namespace", "--set=replicas=1,logLevel=debug,drainSeconds=0")

	t.Run("metrics are as documented", testMetrics)
	t.Run("a resource that the injector cannot read", testUnreadableResource)
	t.Run("secrets", testSecrets)
	t.Run("every kind", testEveryKind)
	t.Run("another namespace", testAnotherNamespace)
}

// printed finds the one command for the program in a held pod's condition.
func printed(t *testing.T, pod *corev1.Pod, program string) string {
	t.Helper()
	message := fixture.Condition(pod).Message
	found := regexp.MustCompile(`: (`+program+` .*?)(?:  Or | \| |$)`).FindAllStringSubmatch(message, -1)
	require.Len(t, found, 1, message)
	t.Log("printed:", found[0][1])
	return found[0][1]
}

func testUnreadableResource(t *testing.T) {
	x := env.Test(t)
	group := x.Namespace.Group()
	x.Create(fixture.CRD("Widget", "widgets", group, "v1"))
	x.Kubectl("ready", "wait", "crd:widgets."+group)
	x.Create(custom(group+"/v1", "Widget", "blue"))

	held := holdInBothModes(x, "object:widgets."+group+"/blue exists=true", "[Forbidden]")

	t.Cleanup(func() {
		assert.NoError(t, tryShell(context.WithoutCancel(t.Context()), "kubectl delete clusterrole -l ready.io/aggregate-to-injector"))
	})
	shell(t, printed(t, held, "kubectl"))
	succeedInBothModes(x)
}

func testSecrets(t *testing.T) {
	const password = "correct-horse-battery-staple"
	x := env.Test(t)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "db"}, StringData: map[string]string{"password": password}}
	x.Create(secret)
	held := holdInBothModes(x, "secret:db key=password", "[SecretsNotAllowed]")
	x.Create(
		env.Pod("key", fixture.Requires("secret:db key=password,user", "init")),
		// CEL's error for a missing key quotes the key, which here is the password.
		env.Pod("cel", fixture.Requires(`object:secrets/db cel="has(data.user) || data[data.password] == ''"`, "init")))
	x.AwaitPod("cel", fixture.Held("[ReadNotAllowed]"))
	x.Create(fixture.Role("secrets", fixture.Rules("", "secrets", "get")), fixture.Binding("default", "Role", "secrets"))
	x.AwaitPod("cel", fixture.Held("[SecretsNotAllowed]"))

	shell(t, printed(t, held, "helm"))

	succeedInBothModes(x)
	x.AwaitPod("key", fixture.Held("[KeyMissing]"))
	x.AwaitPod("cel", fixture.Held("[CELError]"))
	x.AwaitEvent("cel:", "[CELError]")
	seen := map[string]string{
		"pods":       x.Kubectl("get", "pods", "--output=json"),
		"status":     x.Kubectl("ready", "status", "cel"),
		"gate's log": x.AwaitLog("cel", "readygate", "[CELError]") + x.AwaitLog("key", "readygate", "[KeyMissing]"),
	}
	require.NoError(t, x.Namespace.Change(t.Context(), secret, func() { secret.Data["user"] = []byte("shop") }))
	x.AwaitPod("key", fixture.SucceededFirstTime)
	x.AwaitPod("cel", fixture.SucceededFirstTime)

	seen["events"], seen["injector's log"] = kubectl(t, "get", "events", "--all-namespaces", "--output=json"), leaderLog(t)
	for place, text := range seen {
		assert.NotContains(t, text, password, place)
		assert.NotContains(t, text, base64.StdEncoding.EncodeToString([]byte(password)), place)
	}
}

func leaderLog(t *testing.T) string {
	t.Helper()
	log := kubectl(t, "logs", inRelease, awaitReplicas(t, 1)[0].Name)
	require.Contains(t, log, "Leading")
	return log
}

func testAnotherNamespace(t *testing.T) {
	other := env.Test(t)
	other.Create(fixture.ConfigMap("shared"))
	const refused = "[CrossNamespaceNotAllowed]"
	requirement := "configmap:" + other.Namespace.Name + "/shared"
	granted, ungranted := env.Test(t), env.Test(t)
	first, second := holdInBothModes(granted, requirement, refused), holdInBothModes(ungranted, requirement, refused)

	shell(t, printed(t, first, "kubectl"))
	succeedInBothModes(granted)

	// A pod that comes now shows that the answer for one account is not shared with another.
	ungranted.Create(env.Pod("later", fixture.Requires(requirement, "scheduling")))
	ungranted.AwaitPod("later", fixture.Held(refused))
	heldInBothModes(ungranted, refused)

	shell(t, printed(t, second, "kubectl"))
	succeedInBothModes(ungranted)
}
