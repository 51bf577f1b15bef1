package cli

import (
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
	c := connection{cfg: cfg, namespace: namespace}
	if c.client, err = kubernetes.NewForConfig(cfg); err == nil {
		c.pods, err = cluster.NewPods(cfg)
	}
	if err != nil {
		return connection{}, configError(err)
	}
	return c, nil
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
	switch kind = strings.ToLower(kind); {
	case !qualified && arg != "":
		return arg, nil
	case (kind == "pod" || kind == "pods" || kind == "po") && name != "":
		return name, nil
	}
	return "", usagef("%q is not a pod's name; write NAME or pod/NAME, and the namespace after -n", arg)
}
