package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"ready.io/readygate/internal/cli/doctor"
	"ready.io/readygate/internal/deadlock"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/internal/sanitize"
)

func (a *app) statusCommand() *cobra.Command {
	var allNamespaces, recheck bool
	command := &cobra.Command{
		Use:   "status [POD]",
		Short: "Show which pods wait, for what, and why",
		Example: `  kubectl ready status -A
  kubectl ready status -n shop web-5d8f7-x2x9k`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeWith(a.heldPodNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.status(cmd.Context(), args, allNamespaces, recheck)
		},
	}
	command.Flags().BoolVarP(&allNamespaces, "all-namespaces", "A", false, "Show the waiting pods of every namespace")
	command.Flags().BoolVar(&recheck, "recheck", false, "Check the pod's requirements now, with your own credentials")
	return command
}

type statusDocument struct {
	Pods      []podStatus   `json:"pods"`
	Deadlocks []cycleStatus `json:"deadlocks"`
}

// cycleStatus is a group of pods none of which can start before another of them has.
type cycleStatus struct {
	Pods          []string `json:"pods"` // as NAMESPACE/NAME
	Description   string   `json:"description"`
	EndsOnTimeout bool     `json:"endsOnTimeout"`
}

func (a *app) status(ctx context.Context, args []string, allNamespaces, recheck bool) error {
	if recheck && len(args) == 0 {
		return usagef("--recheck needs a pod's name")
	}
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
		pods, err = c.pods.Waiting(ctx, c.scope(allNamespaces))
	}
	if err != nil {
		return err
	}

	cycles, unread := deadlock.Involving(ctx, c.cluster, pods)
	if ctx.Err() != nil {
		return ctx.Err()
	} else if unread != nil {
		printLine(a.ErrOut, "warning: a deadlock may have been missed: %v", unread)
	}
	document := statusDocument{Pods: []podStatus{}, Deadlocks: []cycleStatus{}}
	for _, p := range c.withFindings(ctx, pods) {
		document.Pods = append(document.Pods, statusOf(p, time.Now()))
	}
	if recheck {
		if err := c.recheck(ctx, podstate.Of(pods[0]), &document.Pods[0]); err != nil {
			return err
		}
	}
	for _, cycle := range cycles {
		document.Deadlocks = append(document.Deadlocks, cycleStatus{cycle.Pods, cycle.String(), cycle.EndsOnTimeout})
	}

	switch {
	case a.format == formatJSON:
		err = a.printJSON(document)
	case len(args) > 0:
		a.printPod(document.Pods[0])
	case len(pods) == 0:
		printLine(a.ErrOut, "No pod is waiting in %s.", doctor.ScopeText(c.scope(allNamespaces)))
	default:
		err = printTable(a.Out, statusTable(document.Pods, allNamespaces))
	}
	if err != nil || len(document.Deadlocks) == 0 && (!recheck || len(verdict.Blockers(document.Pods[0].Requirements)) == 0) {
		return err
	}
	if a.format == formatText {
		a.printDeadlocks(document.Deadlocks)
	}
	return errFindings
}

func (c connection) namedPod(ctx context.Context, arg string) ([]*corev1.Pod, error) {
	name, err := podName(arg)
	if err != nil {
		return nil, err
	}
	pod, err := c.client.CoreV1().Pods(c.namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("%w in namespace %s", err, c.namespace) // which the API server leaves out
	}
	return []*corev1.Pod{pod}, err
}

func statusTable(pods []podStatus, allNamespaces bool) [][]string {
	rows := [][]string{{"NAMESPACE", "POD", "MODE", "STATE", "AGE", "WAITING FOR"}}
	for _, s := range pods {
		waitingFor := cmp.Or(map[string]string{podstate.ReasonWaitingForNode: "a node", podstate.ReasonGateNotRunning: "the gate to run"}[s.State], "-")
		if blockers := verdict.Blockers(s.Requirements); len(blockers) > 0 {
			// Show a blocker with a known cause before one that the gate has not tried yet.
			shown := blockers[max(0, slices.IndexFunc(blockers, func(b verdict.Item) bool { return b.Reason != verdict.ReasonInPodCheck }))]
			waitingFor = shown.Requirement
			if reason := shown.Reason; reason != "" && reason != s.State {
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

func (a *app) printPod(s podStatus) {
	if s.Waiting {
		printLine(a.Out, "Pod %s/%s has been waiting for %s, in %s mode: %s", s.Namespace, s.Name, age(s.Since), s.Mode, s.State)
	} else {
		printLine(a.Out, "Pod %s/%s is not waiting: %s", s.Namespace, s.Name, s.State)
	}
	if len(s.Requirements) > 0 {
		fmt.Fprintln(a.Out)
		if s.Rechecked {
			printLine(a.Out, "Checked just now, with your credentials:")
		} else if !s.AsOf.IsZero() {
			printLine(a.Out, "As of %s, %s ago; nothing has been checked since:", s.AsOf.UTC().Format(time.RFC3339), age(s.AsOf))
		}
		fmt.Fprint(a.Out, itemLines(s.Requirements))
	}
	if len(s.Remarks) > 0 {
		fmt.Fprintln(a.Out)
	}
	for _, remark := range s.Remarks {
		printLine(a.Out, "%s", remark)
	}
}

func (a *app) printDeadlocks(cycles []cycleStatus) {
	for _, l := range cycles {
		fmt.Fprintln(a.Out)
		printLine(a.Out, "Deadlock of %s: %s", sanitize.Count(len(l.Pods), "pod"), l.Description)
		if l.EndsOnTimeout {
			printLine(a.Out, "It ends at a time-out, after which a pod starts all the same.")
		} else {
			printLine(a.Out, "Remove one of these requirements, or release one of the pods.")
		}
	}
}
