package gates_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/pkg/gates/kinds"
	"ready.io/readygate/pkg/requires"
)

// life takes a kind's dependency from missing through broken and ready to
// terminating. An empty reason means that the requirement holds.
type life struct {
	requirement                  string
	prepare                      func(*world)
	create                       func(*world) object
	mend                         func(*world, object)
	missing, broken, terminating string
}

func creates(header, fields string) func(*world) object {
	return func(w *world) object { return w.create(header, "%s", fields) }
}

func reports(status string) func(*world, object) {
	return func(w *world, o object) { w.status(o, "%s", status) }
}

func patches(fields string) func(*world, object) {
	return func(w *world, o object) { w.patch(o, "%s", fields) }
}

const oneReplicaUp = "observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1"

var lives = map[requires.Kind]life{
	requires.RBAC: {
		requirement: "rbac:editor", create: creates("v1 ServiceAccount editor", ""),
		mend: func(w *world, _ object) {
			w.bind("RoleBinding b", "ClusterRole cluster-admin", "{kind: ServiceAccount, name: editor}")
		},
		missing: "NotFound", broken: "NoBinding", terminating: "Terminating",
	},
	requires.CRD: {
		requirement: "crd:Widget.$NS.example.com",
		create: func(w *world) object {
			return w.widgetCRD(strings.Replace(servesV1, "served: true", "served: false", 1))
		},
		mend:    patches("spec: {" + servesV1 + "}"),
		missing: "NotFound", broken: "VersionNotServed", terminating: "Terminating",
	},
	requires.Webhook: {
		requirement: "webhook:$NS",
		create:      func(w *world) object { return w.webhook("Validating", hookAtURL(newAuthority(w), unusedRule)) },
		mend: func(w *world, o object) {
			ca := newAuthority(w)
			w.network.route("hook.invalid:1", ca.serve(w, "hook.invalid", 0))
			w.patch(o, "webhooks: [%s]", hookAtURL(ca, unusedRule))
		},
		missing: "NotFound", broken: "ConnectionRefused", terminating: "Terminating",
	},
	requires.APIService: {
		requirement: "apiservice:v1.$NS.example.com",
		create: creates("apiregistration.k8s.io/v1 APIService v1.$NS.example.com", `spec: {group: $NS.example.com, version: v1,
			groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: $NS, name: missing}}`),
		mend: func(w *world, o object) {
			w.patch(o, "spec: {service: null}")
			w.settles("apiservice:v1.$NS.example.com", "DiscoveryFailed", "/apis/$NS.example.com/v1")
			w.widgetCRD(servesV1)
		},
		missing: "NotFound", broken: "NotAvailable", terminating: "Terminating",
	},
	requires.Service: {
		requirement: "service:svc", create: creates("v1 Service svc", "spec: {ports: [{port: 80}]}"),
		mend:    func(w *world, _ object) { w.slice("a", "IPv4", "{port: 80}", endpoint("192.0.2.1", "p", "")) },
		missing: "NotFound", broken: "NoEndpoints", terminating: "Terminating",
	},
	requires.Deployment: {
		requirement: "deployment:x", create: creates("apps/v1 Deployment x", "spec: {"+podTemplate+"}"), mend: reports(oneReplicaUp),
		missing: "NotFound", broken: "StaleStatus", terminating: "Terminating",
	},
	requires.StatefulSet: {
		requirement: "statefulset:x", create: creates("apps/v1 StatefulSet x", "spec: {"+podTemplate+"}"), mend: reports(oneReplicaUp),
		missing: "NotFound", broken: "StaleStatus", terminating: "Terminating",
	},
	requires.DaemonSet: {
		requirement: "daemonset:x", create: creates("apps/v1 DaemonSet x", "spec: {"+podTemplate+"}"),
		mend:    reports("observedGeneration: 1, desiredNumberScheduled: 1, updatedNumberScheduled: 1, numberAvailable: 1"),
		missing: "NotFound", broken: "StaleStatus", terminating: "Terminating",
	},
	requires.Pod: {
		requirement: "pod:x", create: func(w *world) object { return w.pod("x", "") }, mend: reports(isReady),
		missing: "NotFound", broken: "PodNotReady", terminating: "Terminating",
	},
	requires.Job: {
		requirement: "job:x", create: func(w *world) object { return w.job("x", "", "") }, mend: reports(jobSucceeded),
		missing: "NotFound", broken: "JobNotStarted", terminating: "Terminating",
	},
	requires.ConfigMap: {
		requirement: "configmap:x key=a,b", create: creates("v1 ConfigMap x", "data: {a: text}"), mend: patches("binaryData: {b: AA==}"),
		missing: "NotFound", broken: "KeyMissing", terminating: "Terminating",
	},
	requires.Secret: {
		requirement: "secret:x key=a", create: creates("v1 Secret x", "data: {a: ''}"), mend: patches("data: {a: AA==}"),
		missing: "NotFound", broken: "KeyEmpty", terminating: "Terminating",
	},
	requires.Certificate: {
		requirement: "certificate:tls", prepare: (*world).installCertManager, create: (*world).certificate, mend: reports(issuedUntil(24 * time.Hour)),
		missing: "NotFound", broken: "CertificateNotReady", terminating: "Terminating",
	},
	requires.Object: {
		requirement: "object:widgets.$NS.example.com/w condition=Ready", create: func(w *world) object { return w.widget("") }, mend: reports(isReady),
		missing: "UnknownResource", broken: "ConditionMissing", terminating: "Terminating",
	},
	requires.Absent: {
		requirement: "absent:cm/x", create: creates("v1 ConfigMap x", ""),
		mend:    func(w *world, o object) { w.remove(o) },
		missing: "", broken: "StillExists", terminating: "StillTerminating",
	},
}

func TestEveryKindThroughItsLife(t *testing.T) {
	t.Parallel()
	for _, kind := range requires.Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			w := newWorld(t)
			if r := (requires.Requirement{Kind: kind}); r.InPod() || kind == requires.DryRun {
				assert.NotContains(t, kinds.Table, kind)
				return
			}
			assert.Contains(t, manual(t), "\n## "+string(kind)+"\n", "the kind has no section in the manual")
			if (requires.Requirement{Kind: kind}).IsSet() {
				return // they have tests of their own
			}
			require.Contains(t, lives, kind, "the kind has no case")

			l := lives[kind]
			if l.prepare != nil {
				l.prepare(w)
			}
			w.settles(l.requirement, l.missing)
			o := l.create(w)
			w.settles(l.requirement, l.broken)
			l.mend(w, o)
			result := w.settles(l.requirement, "")
			w.fromCommandLine().released(l.requirement)
			if kind == requires.Absent {
				o = l.create(w)
			} else {
				assert.Contains(t, result.Evidence, string(o.GetUID()))
			}
			w.terminate(o)
			if kind == requires.Job { // a pod still counts one that has completed
				w = w.fromCommandLine()
			}
			w.held(l.requirement, l.terminating)
		})
	}
}

func manual(t *testing.T) (text string) {
	for _, page := range []string{"kinds.md", "sets.md"} {
		content, err := os.ReadFile(filepath.Join("..", "..", "docs", "reference", page))
		require.NoError(t, err)
		text += string(content)
	}
	return text
}
