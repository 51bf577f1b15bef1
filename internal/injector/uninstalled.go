package injector

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/gates"
)

const parallelNotices = 16

// untilAuthorized gives the API server some seconds to load the binding that Helm has just created.
var untilAuthorized = wait.Backoff{Duration: 250 * time.Millisecond, Steps: 40}

// uninstalledCommand is the hook that runs after `helm uninstall`.
func uninstalledCommand(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	flags := flag.NewFlagSet("injector uninstalled", flag.ContinueOnError)
	kubeconfig := flags.String("kubeconfig", "", "kubeconfig file, when not running in a pod")
	name := flags.String("name", "readygate", "name of the webhook configuration; while it exists, nothing is done")
	if code, done := parse(flags, args, stdout, stderr); done {
		return code
	}
	if err := announceUninstall(ctx, *kubeconfig, *name, stdout); err != nil {
		_, _ = fmt.Fprintf(stderr, "some waiting pods were not told of the uninstall: %s\nTo start them, run: kubectl ready release --all -A\n", sanitize.Line(err.Error()))
		return exitFailed
	}
	return 0
}

func announceUninstall(ctx context.Context, kubeconfig, name string, out io.Writer) error {
	cfg, err := restConfig(kubeconfig)
	if err != nil {
		return err
	}
	live, err := cluster.New(cfg, nil)
	if err != nil {
		return err
	}
	pods, err := cluster.NewPods(cfg)
	if err != nil {
		return err
	}

	// Whoever applies the output of `helm template` runs this hook at the install.
	configuration := gates.MutatingWebhooks.Ref("", name)
	err = retry.OnError(untilAuthorized, apierrors.IsForbidden, func() error {
		return live.Get(ctx, configuration.Objects(), &metav1.PartialObjectMetadata{})
	})
	if err == nil {
		_, _ = fmt.Fprintf(out, "%s exists, so readygate is still installed\n", configuration)
		return nil
	} else if !apierrors.IsNotFound(err) {
		return err
	}

	var told atomic.Int64
	var writers errgroup.Group
	writers.SetLimit(parallelNotices)
	err = pods.Each(ctx, metav1.NamespaceAll, names.GatedLabel, "status.phase=Pending", func(pod *corev1.Pod) {
		p := podstate.Of(pod)
		writers.Go(func() error {
			wrote, err := tellOfUninstall(ctx, pods, p)
			if wrote {
				told.Add(1)
			}
			return err
		})
	})
	err = errors.Join(err, writers.Wait())
	_, _ = fmt.Fprintf(out, "told %s that readygate is gone\n", sanitize.Count(int(told.Load()), "waiting pod"))
	return err
}

// tellOfUninstall writes a pod's last verdict, and an Event.
func tellOfUninstall(ctx context.Context, pods cluster.Pods, p *podstate.Pod) (wrote bool, _ error) {
	var state podstate.State
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var waits bool
		state, waits = p.Uninstalled(time.Now())
		if !waits {
			return nil
		}
		_, err := pods.Patch(ctx, p, p.SetState(state, time.Now()))
		wrote = err == nil
		if apierrors.IsConflict(err) {
			current, err := pods.Get(ctx, p.Namespace, p.Name)
			if err != nil {
				return err
			}
			p = current
		}
		return err
	})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if wrote { // the pod says it either way, so a failure here is not reported
		now := metav1.Now()
		_, _ = pods.Events(p.Namespace).Create(ctx, &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{GenerateName: p.Name + "-"},
			InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: p.Namespace, Name: p.Name, UID: p.UID},
			Source:         corev1.EventSource{Component: "readygate"},
			Type:           corev1.EventTypeWarning, Reason: reasons.Uninstalled, Message: state.Message,
			FirstTimestamp: now, LastTimestamp: now, Count: 1,
		}, metav1.CreateOptions{})
	}
	return wrote, err
}
