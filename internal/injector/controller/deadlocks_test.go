package controller

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/podstate"
)

func labelled(app string) shape {
	return func(p *corev1.Pod) { p.Labels = map[string]string{"app": app} }
}

// apply creates an object in the subject's namespace, for which $NS stands.
func (s subject) apply(manifest string) { server.Create(s.t, s.namespace, manifest) }

func (s subject) untilDeadlock(text string) {
	s.t.Helper()
	s.untilMessage("^Deadlock: .*" + regexp.QuoteMeta(text))
	s.untilEvent("Warning", "Deadlock", text)
}

const peers = "{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: db}}}"

func job(name, labels, spec string) string {
	return "{apiVersion: batch/v1, kind: Job, metadata: {name: " + name + ", labels: {" + labels + "}}, spec: {" + spec +
		"template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}}"
}

func TestAPodThatWaitsForItsOwnServiceSaysSoUntilAnotherPodServes(t *testing.T) {
	t.Parallel()
	for _, requirement := range []string{"service:db", "tcp:db:5432"} {
		t.Run(requirement, func(t *testing.T) {
			t.Parallel()
			s := newSubject(t, requirement, onNode, labelled("db"))
			s.apply(peers)
			s.untilDeadlock("waits for itself (" + requirement + ")")

			s.apply("{apiVersion: v1, kind: Pod, metadata: {name: seed, labels: {app: db}}, spec: {containers: [{name: app, image: app}]}}")
			create(t, injected(t, s.namespace, "configmap:news", onNode))
			s.untilMessage("^Waiting for")
		})
	}
}

func TestALoopThroughAJobSelectorIsNamed(t *testing.T) {
	t.Parallel()
	web := newSubject(t, "job:step=migrate", scheduling, labelled("web"))
	web.apply(job("migrate", "step: migrate", ""))
	migrate := create(t, injected(t, web.namespace, "pod:app=web", scheduling, ownedBy("Job", "migrate")))
	web.untilDeadlock("(job:step=migrate)")
	migrate.untilDeadlock("(pod:app=web)")
}

func TestAJobQueuedBehindItsWaiterIsNamed(t *testing.T) {
	t.Parallel()
	const queue = "kueue.x-k8s.io/queue-name: team"
	s := newSubject(t, "job:prepare", onNode, ownedBy("Job", "train"))
	s.apply(job("train", queue, ""))
	s.apply(job("prepare", queue, "suspend: true, "))
	s.untilDeadlock("it is behind that in queue team")
	assert.NotContains(t, podstate.Of(s.get()).Condition.Message, "Resume it")
}

func TestALoopIsNotFollowedIntoAnotherTenantsNamespace(t *testing.T) {
	t.Parallel()
	there := server.Namespace(t)
	s := newSubject(t, "service:"+there+"/db", onNode, labelled("db"))
	other := create(t, injected(t, there, "service:"+s.namespace+"/db", onNode, labelled("db")))
	s.apply(peers)
	other.apply(peers)
	create(t, injected(t, s.namespace, "tcp:localhost:1", onNode)).untilDeadlock("waits for itself")
	assert.NotContains(t, podstate.Of(s.get()).Condition.Message, other.name)
}

func TestAnOperatorDoesNotWaitForTheConversionThatItServes(t *testing.T) {
	t.Parallel()
	namespace := server.Namespace(t)
	requirement := "crd:widgets." + namespace + ".example.com"
	client := create(t, injected(t, namespace, requirement, onNode, labelled("client")))
	client.apply("{apiVersion: v1, kind: Service, metadata: {name: operator}, spec: {selector: {app: operator}, ports: [{port: 443}]}}")
	client.apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$NS.example.com},
  spec: {group: $NS.example.com, scope: Namespaced, names: {plural: widgets, kind: Widget},
    conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: $NS, name: operator}}}},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}},
      {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}]}}`)
	create(t, injected(t, namespace, requirement, onNode, labelled("operator"))).untilReason(podstate.ReasonReady)
	client.untilMessage(`\[ConversionWebhookNotReady\]`)
}
