package cli

import (
	"context"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"

	"ready.io/readygate/internal/cli/doctor"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/internal/wait"
)

const parallelReleases = 16

func (a *app) releaseCommand() *cobra.Command {
	var all, allNamespaces bool
	command := &cobra.Command{
		Use:   "release POD... | --all",
		Short: "Let waiting pods start, whatever they wait for",
		Long: `Let waiting pods start, whatever they wait for. This cannot be undone.

It works in both modes, and with the injector down or uninstalled.`,
		Example: `  kubectl ready release -n shop web-5d8f7-x2x9k
  kubectl ready release --all -A`,
		ValidArgsFunction: completeWith(a.heldPodNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case all == (len(args) > 0):
				return usagef("name the pods to release, or pass --all, but not both")
			case allNamespaces && !all:
				return usagef("a pod's name needs its namespace: use -n in place of -A")
			}
			return a.release(cmd.Context(), args, allNamespaces)
		},
	}
	command.Flags().BoolVar(&all, "all", false, "Release every waiting pod of the namespace")
	command.Flags().BoolVarP(&allNamespaces, "all-namespaces", "A", false, "With --all, of every namespace")
	return command
}

const (
	outcomeReleased   = "released"
	outcomeNotWaiting = "notWaiting"
	outcomeError      = "error"
)

type releaseResult struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Outcome   string `json:"outcome"`
	Error     string `json:"error,omitempty"`
	gateFault string
}

func (a *app) release(ctx context.Context, args []string, allNamespaces bool) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	pods, results, err := c.podsToRelease(ctx, args, c.scope(allNamespaces))
	if err != nil {
		return err
	}

	outcomes := make([]releaseResult, len(pods))
	// Every pod gets an outcome, even after an interruption.
	workqueue.ParallelizeUntil(context.WithoutCancel(ctx), parallelReleases, len(pods), func(i int) {
		outcomes[i] = c.releasePod(ctx, podstate.Of(pods[i]))
	})
	results = append(results, outcomes...)

	if len(results) == 0 && a.format == formatText {
		printLine(a.ErrOut, "No pod is waiting in %s.", doctor.ScopeText(c.scope(allNamespaces)))
	}
	return a.printReleases(ctx, results)
}

// podsToRelease also returns a result for each name that could not be read: the other pods are still released.
func (c connection) podsToRelease(ctx context.Context, args []string, namespace string) ([]*corev1.Pod, []releaseResult, error) {
	unread := []releaseResult{}
	if len(args) == 0 {
		pods, err := c.pods.Waiting(ctx, namespace)
		return pods, unread, err
	}
	var pods []*corev1.Pod
	for _, arg := range args {
		name, err := podName(arg)
		if err != nil {
			return nil, nil, err
		}
		pod, err := c.client.CoreV1().Pods(namespace).Get(ctx, name, metav1.GetOptions{})
		switch {
		case err == nil:
			pods = append(pods, pod)
		case wait.Unreachable(c.cfg.Host, err) != nil:
			return nil, nil, err
		default:
			unread = append(unread, releaseResult{Namespace: namespace, Name: name, Outcome: outcomeError, Error: err.Error()})
		}
	}
	return pods, unread, nil
}

func (a *app) printReleases(ctx context.Context, results []releaseResult) error {
	var failure error
	for _, r := range results {
		if r.gateFault != "" {
			printLine(a.ErrOut, "warning: pod %s/%s starts only once its gate can run: %s", r.Namespace, r.Name, r.gateFault)
		}
		switch {
		case r.Outcome == outcomeError && ctx.Err() != nil:
			failure = ctx.Err()
		case r.Outcome == outcomeError:
			failure = errFindings
			printLine(a.ErrOut, "error: pod %s/%s was not released: %s", r.Namespace, r.Name, r.Error)
		case a.format == formatJSON:
		case r.Outcome == outcomeReleased:
			printLine(a.Out, "pod %s/%s released", r.Namespace, r.Name)
		default:
			printLine(a.Out, "pod %s/%s is not waiting", r.Namespace, r.Name)
		}
	}
	if a.format == formatJSON {
		if err := a.printJSON(struct {
			Pods []releaseResult `json:"pods"`
		}{results}); err != nil {
			return err
		}
	}
	return failure
}

func (c connection) releasePod(ctx context.Context, p *podstate.Pod) releaseResult {
	result := releaseResult{Namespace: p.Namespace, Name: p.Name, Outcome: outcomeNotWaiting}
	if !p.Waiting() {
		return result
	}
	if err := c.pods.Release(ctx, p); err == nil {
		result.Outcome, result.gateFault = outcomeReleased, p.GateOrZero().Fault
	} else if !apierrors.IsNotFound(err) {
		result.Outcome, result.Error = outcomeError, err.Error()
	}
	return result
}
