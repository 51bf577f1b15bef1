package injector

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/sanitize"
)

const (
	// verifyStreak dry runs in a row must succeed: a single one may have reached the only API server, or replica, that is ready.
	verifyStreak   = 8
	verifyInterval = 50 * time.Millisecond
	verifyRetry    = 200 * time.Millisecond
	verifyAttempt  = 3 * time.Second
)

// verifyCommand is the install hook and the chart's test.
func verifyCommand(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	flags := flag.NewFlagSet("injector verify", flag.ContinueOnError)
	kubeconfig := flags.String("kubeconfig", "", "kubeconfig file, when not running in a pod")
	namespace := flags.String("namespace", "default", "where to dry-run the pod; must not be excluded")
	image := flags.String("image", "readygate/gate", "image of that pod; never pulled, but policies may look at it")
	timeout := flags.Duration("timeout", 4*time.Minute, "how long to try")
	if code, done := parse(flags, args, stdout, stderr); done {
		return code
	}
	ctx, cancel := context.WithTimeout(ctx, *timeout)
	defer cancel()
	cfg, err := restConfig(*kubeconfig)
	if err == nil {
		err = verify(ctx, cfg, *namespace, *image, stdout)
	}
	if err != nil {
		_, _ = fmt.Fprintln(stderr, "injection does not work:", sanitize.Line(err.Error()))
		return exitFailed
	}
	_, _ = fmt.Fprintf(stdout, "injection works: a pod in namespace %s gets its gate\n", *namespace)
	return 0
}

func verify(ctx context.Context, cfg *rest.Config, namespace, image string, progress io.Writer) error {
	// A new connection each time lets a load balancer pick another API server.
	cfg.NextProtos = []string{"http/1.1"}
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper { return noKeepAlive{next} })
	client, err := cluster.New(cfg, nil)
	if err != nil {
		return err
	}
	last := errors.New("no answer from the API server in time")
	for streak := 0; streak < verifyStreak; {
		pause := verifyInterval
		if err := dryRun(ctx, client, namespace, image); err == nil {
			streak++
		} else if ctx.Err() == nil {
			if err.Error() != last.Error() {
				_, _ = fmt.Fprintln(progress, "waiting:", sanitize.Line(err.Error()))
			}
			streak, last, pause = 0, err, verifyRetry
		}
		select {
		case <-ctx.Done():
			return last
		case <-time.After(pause):
		}
	}
	return nil
}

// noKeepAlive closes the connection after each request.
type noKeepAlive struct{ http.RoundTripper }

func (c noKeepAlive) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Close = true
	return c.RoundTripper.RoundTrip(r)
}

func dryRun(ctx context.Context, client *cluster.Cluster, namespace, image string) error {
	ctx, cancel := context.WithTimeout(ctx, verifyAttempt)
	defer cancel()
	err := client.TryInjection(ctx, namespace, image)
	switch {
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err):
		return fmt.Errorf("%w (if namespace %s admits no such pod, set the chart value verify.namespace to another)", err, namespace)
	case errors.Is(err, cluster.ErrNoGate):
		return fmt.Errorf("%w: the webhook is not registered yet, or does not select namespace %s (chart value verify.namespace)", err, namespace)
	}
	return err
}
