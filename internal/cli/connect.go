package cli

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/version"
	"ready.io/readygate/internal/wait"
)

// connection is the cluster and namespace that the flags and kubeconfig select.
type connection struct {
	cfg       *rest.Config
	client    kubernetes.Interface
	cluster   *cluster.Cluster
	pods      cluster.Pods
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
	client, clientErr := kubernetes.NewForConfig(cfg)
	pods, podsErr := cluster.NewPods(cfg)
	live, err := cluster.New(cfg, nil)
	if err := cmp.Or(clientErr, podsErr, err); err != nil {
		return connection{}, configError(err)
	}
	return connection{cfg: cfg, client: client, cluster: live, pods: pods, namespace: namespace}, nil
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

// podName accepts kubectl's pod/NAME, so that "kubectl get pods -o name" can be piped in.
func podName(arg string) (string, error) {
	kind, name, qualified := strings.Cut(arg, "/")
	kind = strings.ToLower(kind)
	switch {
	case !qualified && arg != "":
		return arg, nil
	case (kind == "pod" || kind == "pods" || kind == "po") && name != "":
		return name, nil
	}
	return "", usagef("%q is not a pod's name; write NAME or pod/NAME, and the namespace after -n", arg)
}
