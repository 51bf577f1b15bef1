package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/fixture"
)

const (
	timeout = 5 * time.Second
	late    = "configmap:late"
)

func impatientPod(mode, onTimeout string, args ...string) *corev1.Pod {
	annotations := fixture.Requires(late, mode)
	annotations[names.Timeout], annotations[names.OnTimeout] = timeout.String(), onTimeout
	return env.Pod("app", annotations, args...)
}

func hasReason(reason string) fixture.PodCheck {
	return func(pod *corev1.Pod) error {
		if condition := fixture.Condition(pod); condition.Reason != reason {
			return fmt.Errorf("the condition is %v", condition)
		}
		return nil
	}
}

func TestTimeoutFailsAPodThatNeverRestarts(t *testing.T) {
	inBothModes(t, func(t *testing.T, x *fixture.Test, mode string) {
		x.Create(impatientPod(mode, "fail"))

		x.AwaitPod("app", fixture.InPhase(corev1.PodFailed))

		pod := x.AwaitPod("app", hasReason("TimedOut"))
		assert.False(t, fixture.AppStarted(pod))
		x.AwaitEvent("Warning TimedOut app:", late)
		if mode == "scheduling" {
			assert.Contains(t, pod.Status.Message, late)
			return
		}
		exit := fixture.Status(pod, names.Container).State.Terminated
		require.NotNil(t, exit)
		assert.EqualValues(t, 124, exit.ExitCode)
		assert.Contains(t, exit.Message, late)
	})
}

func TestTimedOutGateIsRetriedUnderOnFailure(t *testing.T) {
	x := withReadygate(t)
	pod := impatientPod("init", "fail")
	pod.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
	x.Create(pod)

	pod = x.AwaitPod("app", func(pod *corev1.Pod) error {
		if gate := fixture.Status(pod, names.Container); gate.LastTerminationState.Terminated == nil {
			return fmt.Errorf("the gate's status is %v", gate)
		}
		return nil
	})
	assert.EqualValues(t, 124, fixture.Status(pod, names.Container).LastTerminationState.Terminated.ExitCode)
	assert.False(t, fixture.AppStarted(pod))

	x.Create(fixture.ConfigMap("late"))
	assert.Equal(t, "Ready", fixture.Condition(x.AwaitPod("app", fixture.InPhase(corev1.PodSucceeded))).Reason)
}

func TestTimeoutOnlyWarnsADeploymentsPod(t *testing.T) {
	inBothModes(t, func(t *testing.T, x *fixture.Test, mode string) {
		x.Create(fixture.Deployment(impatientPod(mode, "fail", "serve")))
		name := x.AwaitPodOf("app")

		x.AwaitPod(name, fixture.Held("TimedOut", late))
		x.AwaitEvent("Warning TimedOut "+name, late)

		x.Create(fixture.ConfigMap("late"))
		pod := x.AwaitPod(name, fixture.InPhase(corev1.PodRunning))
		assert.Zero(t, fixture.Status(pod, names.Container).RestartCount)
		assert.Equal(t, "Ready", fixture.Condition(pod).Reason)
	})
}

func TestTimeoutFailsAJob(t *testing.T) {
	t.Parallel()
	for _, policy := range []corev1.RestartPolicy{corev1.RestartPolicyNever, corev1.RestartPolicyOnFailure} {
		t.Run(string(policy), func(t *testing.T) {
			inBothModes(t, func(t *testing.T, x *fixture.Test, mode string) {
				x.Create(fixture.Job(impatientPod(mode, "fail"), policy))

				x.Await("the Job to fail", func(ctx context.Context) error {
					var job batchv1.Job
					if err := x.Namespace.Get(ctx, "app", &job); err != nil {
						return err
					}
					for _, condition := range job.Status.Conditions {
						if condition.Type == batchv1.JobFailed && condition.Reason == batchv1.JobReasonBackoffLimitExceeded {
							return nil
						}
					}
					return fmt.Errorf("its status is %v", job.Status)
				})
				x.AwaitEvent("Warning TimedOut app-", late)
			})
		})
	}
}

func TestOnTimeoutStartRunsTheAppAnyway(t *testing.T) {
	t.Parallel()
	for _, policy := range []corev1.RestartPolicy{corev1.RestartPolicyNever, corev1.RestartPolicyOnFailure, corev1.RestartPolicyAlways} {
		t.Run(string(policy), func(t *testing.T) {
			inBothModes(t, func(t *testing.T, x *fixture.Test, mode string) {
				pod := impatientPod(mode, "start", "serve")
				created := time.Now()
				if policy == corev1.RestartPolicyAlways {
					x.Create(fixture.Deployment(pod))
				} else {
					x.Create(fixture.Job(pod, policy))
				}
				name := x.AwaitPodOf("app")

				started, err := fixture.StartTime(x.AwaitLog(name, fixture.App, "started"))
				require.NoError(t, err)
				assert.GreaterOrEqual(t, started.Sub(created), timeout)
				assert.Equal(t, corev1.ConditionFalse, fixture.Condition(x.AwaitPod(name, hasReason("TimedOut"))).Status)
				x.AwaitEvent("Warning TimedOut "+name, late)
			})
		})
	}
}
