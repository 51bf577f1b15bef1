//go:build faults && linux

package large

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/test/cluster"
	"ready.io/readygate/test/fixture"
)

// whollyOn has a pod run on a node and use that node's API server. A client that was given either server would hide half of the failures.
func whollyOn(node *cluster.Node, pod *corev1.Pod) *corev1.Pod {
	host, port, _ := net.SplitHostPort(node.APIServerAddress())
	pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "KUBERNETES_SERVICE_HOST", Value: host}, {Name: "KUBERNETES_SERVICE_PORT", Value: port}}
	return on(node, pod)
}

// remote is a running pod that acts for a script, so that no pod's start lies between a wait's end and the attempt.
type remote struct{ pod *corev1.Pod }

func startRemote(x *fixture.Test, node *cluster.Node) remote {
	r := remote{whollyOn(node, env.Pod(node.Name, nil, "remote"))}
	x.Create(r.pod)
	x.Await("the client on "+node.Name, func(ctx context.Context) error { return r.try(ctx, action{}) })
	return r
}

// action is what a race's pod would do.
type action struct {
	Args  []string
	Token string
}

func actionOf(ctx context.Context, n *fixture.Namespace, race *fixture.Race) (action, error) {
	token, err := env.Clientset.CoreV1().ServiceAccounts(n.Name).
		CreateToken(ctx, cmp.Or(race.Account, "default"), &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	return action{race.Args, token.Status.Token}, err
}

// errAttempt tells the client's own failure from a failure to reach the client.
var errAttempt = errors.New("the client failed")

// try makes one attempt.
func (r remote) try(ctx context.Context, a action) error {
	body, err := json.Marshal(a)
	if err != nil {
		return err
	}
	failure, err := env.Clientset.CoreV1().RESTClient().Post().Namespace(r.pod.Namespace).Resource("pods").Name(r.pod.Name + ":8080").
		SubResource("proxy").Suffix("run").Body(body).MaxRetries(0).DoRaw(ctx)
	if err == nil && len(failure) > 0 {
		return errors.Join(errAttempt, errors.New(string(failure)))
	}
	return err
}

// awaitFailure returns once an attempt fails with the text.
func (r remote) awaitFailure(ctx context.Context, a action, text string) error {
	return fixture.Await(ctx, "a failure with "+text, func(ctx context.Context) error {
		if err := r.try(ctx, a); err == nil || !strings.Contains(err.Error(), text) {
			return errors.Join(errors.New("the attempt ended otherwise"), err)
		}
		return nil
	})
}
