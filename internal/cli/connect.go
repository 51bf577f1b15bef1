package cli

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"ready.io/readygate/internal/cli/wait"
	"ready.io/readygate/internal/version"
)

const pageSize = 500

// connection is the cluster and namespace that the flags and kubeconfig select.
type connection struct {
	cfg       *rest.Config
	client    kubernetes.Interface
	namespace string
}

// connect makes no request.
func (a *app) connect() (connection, error) {
	cfg, err := a.kube.ToRESTConfig()
	if err != nil {
		return connection{}, configError(err)
	}
	namespace, _, err := a.kube.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return connection{}, configError(err)
	}
	cfg = wait.Unthrottled(cfg)
	cfg.UserAgent = "kubectl-ready/" + version.Version
	client, err := kubernetes.NewForConfig(cfg)
	if err != nil {
		return connection{}, configError(err)
	}
	return connection{cfg: cfg, client: client, namespace: namespace}, nil
}

func configError(err error) error {
	if clientcmd.IsEmptyConfig(err) {
		return usagef("no cluster is configured; set KUBECONFIG or pass --kubeconfig")
	}
	return usagef("cannot use the kubeconfig: %s", strings.Join(strings.Fields(err.Error()), " "))
}

func (c connection) scope(allNamespaces bool) string {
	if allNamespaces {
		return metav1.NamespaceAll
	}
	return c.namespace
}

// eachPod pages through a list, so that a large cluster need not fit in memory.
func (c connection) eachPod(ctx context.Context, namespace string, o metav1.ListOptions, each func(*corev1.Pod)) error {
	o.Limit = pageSize
	for {
		page, err := c.client.CoreV1().Pods(namespace).List(ctx, o)
		if err != nil {
			return err
		}
		for _, pod := range page.Items {
			each(&pod)
		}
		if o.Continue = page.Continue; o.Continue == "" {
			return nil
		}
	}
}

// podName accepts kubectl's pod/NAME, so that "kubectl get pods -o name" can be piped in.
func podName(arg string) (string, error) {
	kind, name, qualified := strings.Cut(arg, "/")
	switch kind = strings.ToLower(kind); {
	case !qualified && arg != "":
		return arg, nil
	case (kind == "pod" || kind == "pods" || kind == "po") && name != "":
		return name, nil
	}
	return "", usagef("%q is not a pod's name; write NAME or pod/NAME, and the namespace after -n", arg)
}

func scopeText(namespace string) string {
	if namespace == metav1.NamespaceAll {
		return "any namespace"
	}
	return "namespace " + namespace
}

// inNamespace adds where a pod was looked for, which the API server leaves out.
func (c connection) inNamespace(err error) error {
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("%w in namespace %s", err, c.namespace)
	}
	return err
}
