package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func migrationText(annotations, spec string) string {
	return "apiVersion: batch/v1\nkind: Job\nmetadata: {name: migrate, annotations: {" + annotations + "}}\n" +
		"spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: web}]}}, " + spec + "}\n"
}

// jobEnding is what the Job controller writes.
type jobEnding struct{ status, eventType, eventReason string }

var (
	jobCompletes = jobEnding{`"completionTime":"2020-01-01T00:01:00Z","succeeded":1,
"conditions":[{"type":"SuccessCriteriaMet","status":"True"},{"type":"Complete","status":"True"}]`, corev1.EventTypeNormal, "Completed"}
	jobFails = jobEnding{`"failed":7,"conditions":[{"type":"FailureTarget","status":"True","reason":"BackoffLimitExceeded"},
{"type":"Failed","status":"True","reason":"BackoffLimitExceeded"}]`, corev1.EventTypeWarning, "BackoffLimitExceeded"}
)

// endMigration plays the controller of the Job migrate.
func (s shell) endMigration(ending jobEnding) {
	job, err := server.Clientset.BatchV1().Jobs(s.namespace).Patch(s.t.Context(), "migrate", types.MergePatchType,
		[]byte(`{"status":{"startTime":"2020-01-01T00:00:00Z",`+ending.status+`}}`), metav1.PatchOptions{}, "status")
	require.NoError(s.t, err)
	s.create(&corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, GenerateName: "migrate."},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "Job", Namespace: s.namespace, Name: job.Name, UID: job.UID,
		},
		Type: ending.eventType, Reason: ending.eventReason, Source: corev1.EventSource{Component: "job-controller"},
		Count: 1, FirstTimestamp: metav1.Now(), LastTimestamp: metav1.Now(),
	})
}

func TestAJobWithATTLThatIsGonePassesOnlyOnASignThatItCompleted(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		ending *jobEnding
		passes bool
	}{"never created": {}, "failed": {ending: &jobFails}, "completed": {ending: &jobCompletes, passes: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			job := migrationText("", "ttlSecondsAfterFinished: 0")
			s := newShell(t).withManifest(configMapText("settings"), job)
			s.configMap("settings")
			if c.ending != nil {
				server.Create(t, s.namespace, job)
				s.endMigration(*c.ending)
				s.tool("kubectl", "delete", "job", "migrate")
			}
			if c.passes {
				s.checkOnce(exitOK, "-f", "-")
			} else {
				assert.Regexp(t, `(waiting|failed) +job:\S+/migrate`, s.checkOnce(exitTimedOut, "-f", "-", "--fail-fast=false"))
			}
		})
	}
}

func TestAJobThatWasSeenToCompleteNeedsNoEvent(t *testing.T) {
	t.Parallel()
	job := migrationText("", "ttlSecondsAfterFinished: 0")
	s := newShell(t).withManifest(configMapText("settings"), job)
	server.Create(t, s.namespace, job)
	p := s.start("wait", "-f", "-")
	p.await("[JobNotStarted]")
	s.endMigration(jobEnding{jobCompletes.status, corev1.EventTypeNormal, "Unrelated"})
	p.await("ok       job:")
	s.tool("kubectl", "delete", "job", "migrate")
	s.configMap("settings")
	p.finish().exits(exitOK)
	s.checkOnce(exitTimedOut, "-f", "-")
}

func TestAJobThatWasNeverUpdatedDoesNotPassOnceItsTTLDeletesIt(t *testing.T) {
	t.Parallel()
	job := migrationText("", "ttlSecondsAfterFinished: 60")
	s := newShell(t).withManifest(configMapText("settings"), job)
	s.tool("kubectl", "apply", "-f", "-")
	s.endMigration(jobCompletes)

	// A Job's template is immutable, so kubectl apply refuses this one.
	s = s.withManifest(configMapText("settings"), strings.Replace(job, "image: web", "image: web:2", 1))
	p := s.start("wait", "-f", "-")
	p.await("[NotApplied]")
	s.tool("kubectl", "delete", "job", "migrate")
	p.await("[NotFound]")
	s.tool("kubectl", "apply", "-f", "-")
	s.endMigration(jobCompletes)
	p.finish().exits(exitOK)
}

func TestAHookJobThatFailedFailsItsManifestAfterItIsDeleted(t *testing.T) {
	t.Parallel()
	s := newShell(t).withManifest(configMapText("settings"), migrationText("helm.sh/hook: post-install", "ttlSecondsAfterFinished: 0"))
	s.configMap("settings")
	s.checkOnce(exitOK, "-f", "-") // there may have been no cause to run it
	s.tool("kubectl", "apply", "-f", "-")
	s.endMigration(jobFails)
	s.tool("kubectl", "delete", "job", "migrate")
	assert.Contains(t, s.checkOnce(exitFailed, "-f", "-"), "[JobFailed]")
}

func TestAHookJobThatExistsAndHasFailedFailsItsSet(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		ending jobEnding
		code   int
	}{"failed": {jobFails, exitFailed}, "completed": {jobCompletes, exitOK}} {
		t.Run("applied with kubectl and "+name, func(t *testing.T) {
			t.Parallel()
			s := newShell(t).withManifest(configMapText("settings"), migrationText("helm.sh/hook: post-install", ""))
			s.tool("kubectl", "apply", "-f", "-")
			s.endMigration(c.ending)
			out := s.checkOnce(c.code, "-f", "-")
			assert.Equal(t, c.code == exitFailed, strings.Contains(out, "[JobFailed]"), out)

			if c.code == exitOK { // a hook is often deleted once it has succeeded
				s.tool("kubectl", "delete", "job", "migrate")
				s.checkOnce(exitOK, "-f", "-")
			}
		})
		t.Run("Argo CD's in a release and "+name, func(t *testing.T) {
			t.Parallel()
			s := newShell(t)
			s.tool("helm", "install", "shop", shopChart(t, map[string]string{"templates/job.yaml": migrationText("argocd.argoproj.io/hook: Sync", "")}))
			s.endMigration(c.ending)
			out := s.checkOnce(c.code, "helm:shop")
			assert.Equal(t, c.code == exitFailed, strings.Contains(out, "[JobFailed]"), out)
		})
	}
}

func TestASetWithEverythingScaledToZeroIsHeld(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	stopped := strings.Replace(deploymentText, "{name: web}, spec: {", "{name: web, labels: {app: db}}, spec: {replicas: 0, ", 1)
	server.Create(t, s.namespace, stopped)
	server.Create(t, s.namespace, strings.Replace(stopped, "name: web", "name: standby", 1))
	for _, name := range []string{"web", "standby"} {
		s.tool("kubectl", "patch", "deployment", name, "--subresource=status", "--type=merge", "-p", `{"status":{"observedGeneration":1}}`)
	}
	sets := []string{"deployment:* selector=app=db", "namespace:" + s.namespace}
	for _, set := range sets {
		assert.Regexp(t, `(?i)scaled|zero|wants no pods`, s.checkOnce(exitTimedOut, set))
	}

	s.tool("kubectl", "scale", "deployment/web", "--replicas=1")
	s.rollOut(available + `,"observedGeneration":2`)
	s.checkOnce(exitOK, sets...)
}
