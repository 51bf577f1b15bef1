package cli

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/requires"
)

const unfinished = "status.phase!=Succeeded,status.phase!=Failed"

func (c connection) heldPods(ctx context.Context, namespace string) ([]*corev1.Pod, error) {
	var pods []*corev1.Pod
	err := c.eachPod(ctx, namespace, metav1.ListOptions{LabelSelector: names.GatedLabel, FieldSelector: unfinished}, func(pod *corev1.Pod) {
		if podstate.IsHeld(pod) {
			pod.ManagedFields = nil
			pods = append(pods, pod)
		}
	})
	return pods, err
}

func verdictOf(pod *corev1.Pod) verdict.Verdict { return verdict.Parse(pod.Annotations[names.Verdict]) }

func releasedByHand(pod *corev1.Pod) bool { return verdictOf(pod).ByHand() }

func gatePassed(pod *corev1.Pod) bool {
	ended := podstate.Status(pod).State.Terminated
	return ended != nil && ended.ExitCode == 0
}

func inPodChecks(pod *corev1.Pod) []requires.Requirement {
	gate := podstate.Container(&pod.Spec)
	if gate == nil {
		return nil
	}
	// Arguments that this version cannot read name no checks that it could show.
	args, _ := gateargs.Decode(gate.Args)
	return args.Checks
}

func conditionOf(pod *corev1.Pod) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == names.Condition {
			return condition
		}
	}
	return corev1.PodCondition{}
}
