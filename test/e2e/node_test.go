package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/fixture"
)

func TestNetworkChecksRunInsideThePod(t *testing.T) {
	inBothModes(t, func(t *testing.T, x *fixture.Test, mode string) {
		checks := map[string]string{"dns": "dns:backend", "tcp": "tcp:backend:80", "http": "http://backend/health contains=/health"}
		for name, check := range checks {
			x.Create(env.Pod(name, fixture.Requires(check, mode)))
		}
		for name, check := range checks {
			x.AwaitPod(name, fixture.Held("InPodChecks", check))
			x.AwaitLog(name, names.Container, "waiting  "+check, "[NameNotFound]")
			x.AwaitPod(name, fixture.Held("InPodChecks", check, "[NameNotFound]"))
		}

		x.Create(fixture.Service("backend"))
		x.AwaitPod("dns", fixture.SucceededFirstTime)
		for _, name := range []string{"tcp", "http"} {
			x.AwaitLog(name, names.Container, "[ConnectionRefused]")
			x.AwaitPod(name, fixture.Held("InPodChecks", "[ConnectionRefused]"))
			assert.Contains(t, x.Kubectl("describe", "pod", name), "[ConnectionRefused]")
			assert.Regexp(t, name+` .*\[ConnectionRefused\]`, x.Kubectl("ready", "status"))
		}

		x.Create(env.Pod("backend", nil, "serve"))
		for _, name := range []string{"tcp", "http"} {
			x.AwaitPod(name, fixture.SucceededFirstTime)
			x.AwaitPod(name, hasReason("Ready"))
		}
	})
}

func TestKubeletDoesNotExpandVariablesInARequirement(t *testing.T) {
	const variable = "$(KUBERNETES_SERVICE_PORT)" // every container has it, as 443
	x := withReadygate(t)
	x.Create(fixture.Service("echo"), env.Pod("echo", nil, "serve"),
		env.Pod("literal", fixture.Requires("http://echo/"+variable+"/$$ contains=(KUBERNETES_SERVICE_PORT)/$$", "init")),
		env.Pod("expanded", fixture.Requires("http://echo/443 contains="+variable, "init")))

	x.AwaitPod("literal", fixture.SucceededFirstTime)

	x.AwaitLog("expanded", names.Container, variable, "[TextNotFound]")
	x.AwaitPod("expanded", fixture.Held("InPodChecks"))
}

func TestPodWaitsForTheDaemonOnItsOwnNode(t *testing.T) {
	inBothModes(t, func(t *testing.T, x *fixture.Test, mode string) {
		x.Create(env.Pod("app", fixture.Requires("daemonset:agent node=same", mode)))
		held := x.AwaitPod("app", fixture.Held("daemonset:agent", "[NotFound]"))
		assert.NotEmpty(t, held.Spec.NodeName)

		agent := env.Pod("agent", fixture.Requires("configmap:agent", mode), "serve")
		daemons := &appsv1.DaemonSet{
			ObjectMeta: metav1.ObjectMeta{Name: "agent"},
			Spec:       appsv1.DaemonSetSpec{Selector: &metav1.LabelSelector{MatchLabels: agent.Labels}, Template: fixture.Template(agent, corev1.RestartPolicyAlways)},
		}
		x.Create(daemons)
		x.AwaitPod(x.AwaitPodOf("agent"), fixture.Held("configmap:agent"))
		// An unscheduled pod is on no node yet.
		reason := map[string]string{"init": "[PodNotReady]", "scheduling": "[NoPodOnNode]"}[mode]
		x.AwaitPod("app", fixture.Held(reason, held.Spec.NodeName))

		x.Create(fixture.ConfigMap("agent"))
		x.AwaitPod("app", fixture.SucceededFirstTime)
	})
}
