package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"ready.io/readygate/internal/podstate"
)

func (a *app) statusCommand() *cobra.Command {
	var allNamespaces bool
	command := &cobra.Command{
		Use:   "status [POD]",
		Short: "Show which pods wait, for what, and why",
		Example: `  kubectl ready status -A
  kubectl ready status -n shop web-5d8f7-x2x9k`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeWith(a.heldPodNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.status(cmd.Context(), args, allNamespaces)
		},
	}
	command.Flags().BoolVarP(&allNamespaces, "all-namespaces", "A", false, "Show the waiting pods of every namespace")
	return command
}

type statusDocument struct {
	Pods      []story `json:"pods"`
	Deadlocks []loop  `json:"deadlocks"`
}

func (a *app) status(ctx context.Context, args []string, allNamespaces bool) error {
	if len(args) > 0 && allNamespaces {
		return usagef("a pod's name needs its namespace: use -n in place of -A")
	}
	c, err := a.connect()
	if err != nil {
		return err
	}
	var pods []*corev1.Pod
	if len(args) > 0 {
		pods, err = c.namedPod(ctx, args[0])
	} else {
		pods, err = c.heldPods(ctx, c.scope(allNamespaces))
	}
	if err != nil {
		return err
	}

	document := statusDocument{Pods: []story{}}
	var held []*corev1.Pod
	for _, pod := range pods {
		document.Pods = append(document.Pods, storyOf(pod))
		if podstate.IsHeld(pod) {
			held = append(held, pod)
		}
	}
	if document.Deadlocks, err = c.deadlocks(ctx, held); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		printLine(a.ErrOut, "warning: a deadlock may have been missed: %v", err)
	}

	switch {
	case a.format == formatJSON:
		err = a.printJSON(document)
	case len(args) > 0:
		a.printStory(document.Pods[0])
	case len(pods) == 0:
		printLine(a.ErrOut, "No pod is waiting in %s.", scopeText(c.scope(allNamespaces)))
	default:
		err = printTable(a.Out, statusTable(document.Pods, allNamespaces))
	}
	if err != nil || len(document.Deadlocks) == 0 {
		return err
	}
	if a.format == formatText {
		a.printLoops(document.Deadlocks)
	}
	return errFindings
}

func (c connection) namedPod(ctx context.Context, arg string) ([]*corev1.Pod, error) {
	name, err := podName(arg)
	if err != nil {
		return nil, err
	}
	pod, err := c.client.CoreV1().Pods(c.namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, c.inNamespace(err)
	}
	return []*corev1.Pod{pod}, nil
}

func statusTable(stories []story, allNamespaces bool) [][]string {
	rows := [][]string{{"NAMESPACE", "POD", "MODE", "STATE", "AGE", "WAITING FOR"}}
	for _, s := range stories {
		waitingFor := "-"
		if blockers := s.blockers(); len(blockers) > 0 {
			waitingFor = blockers[0].Requirement
			if reason := blockers[0].Reason; reason != "" && reason != s.State {
				waitingFor += " [" + reason + "]"
			}
			if len(blockers) > 1 {
				waitingFor += fmt.Sprintf(" and %d more", len(blockers)-1)
			}
		}
		rows = append(rows, []string{s.Namespace, s.Name, s.Mode, s.State, age(s.Since), waitingFor})
	}
	if !allNamespaces {
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	return rows
}

func age(since metav1.Time) string { return duration.HumanDuration(max(0, time.Since(since.Time))) }

func (a *app) printStory(s story) {
	switch {
	case s.Waiting:
		printLine(a.Out, "Pod %s/%s has been waiting for %s, in %s mode: %s", s.Namespace, s.Name, age(s.Since), s.Mode, s.State)
	default:
		printLine(a.Out, "Pod %s/%s is not waiting: %s", s.Namespace, s.Name, s.State)
	}
	if len(s.Requirements) > 0 {
		fmt.Fprint(a.Out, "\n", itemLines(s.Requirements))
	}
	if len(s.Remarks) > 0 {
		fmt.Fprintln(a.Out)
	}
	for _, remark := range s.Remarks {
		printLine(a.Out, "%s", remark)
	}
}

func (a *app) printLoops(loops []loop) {
	for _, l := range loops {
		fmt.Fprintln(a.Out)
		printLine(a.Out, "Deadlock of %s: %s", count(len(l.Pods), "pod"), l.Description)
		if l.EndsOnTimeout {
			printLine(a.Out, "It ends at a time-out, after which a pod starts all the same.")
		} else {
			printLine(a.Out, "Remove one of these requirements, or release one of the pods.")
		}
	}
}
