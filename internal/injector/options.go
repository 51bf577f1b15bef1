package injector

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/kubeproxy"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/pkg/mutate"
	"ready.io/readygate/pkg/requires"
)

const (
	tlsSelfManaged = "self-managed"
	tlsCertManager = "cert-manager"
)

type options struct {
	version    bool
	kubeconfig string
	logLevel   slog.Level

	name, namespace    string
	tlsMode, tlsSecret string

	bindAddress                      string
	webhookPort, httpPort, pprofPort int
	drain                            time.Duration

	excludedNamespaces []string
	gate               mutate.Options
	policy             query.Policy
}

func (o *options) flags() *flag.FlagSet {
	f := flag.NewFlagSet("injector", flag.ContinueOnError)
	f.BoolVar(&o.version, "version", false, "print the version and exit")
	f.StringVar(&o.kubeconfig, "kubeconfig", "", "kubeconfig file, when not running in a pod")
	f.TextVar(&o.logLevel, "log-level", slog.LevelInfo, "debug, info or error")

	f.StringVar(&o.name, "name", "readygate", "name of the account, the Service, the Lease and both webhook configurations")
	f.StringVar(&o.namespace, "namespace", "readygate-system", "namespace of the Service, the Lease and the Secret")
	f.StringVar(&o.policy.Grant.Release, "release", "readygate", "Helm release, named in hints")
	f.StringVar(&o.policy.Grant.Chart, "chart", "", "chart reference and any --version, as helm upgrade takes them, named in hints")
	f.StringVar(&o.tlsMode, "tls-mode", tlsSelfManaged, tlsSelfManaged+" or "+tlsCertManager)
	f.StringVar(&o.tlsSecret, "tls-secret", "readygate-tls", "Secret with the CA or, for cert-manager, the serving certificate")

	f.StringVar(&o.bindAddress, "bind-address", "", "address to listen on (default all)")
	f.IntVar(&o.webhookPort, "webhook-port", 9443, "port of the webhooks")
	f.IntVar(&o.httpPort, "http-port", 8080, "port of /healthz, /readyz and /metrics")
	f.IntVar(&o.pprofPort, "pprof-port", 0, "loopback port of /debug/pprof (default off)")
	f.DurationVar(&o.drain, "drain", 5*time.Second, "how long to go on admitting pods after SIGTERM")

	f.StringVar(&o.gate.Image, "gate-image", "", "image of the init container (required)")
	f.StringVar(&o.gate.ProtocolsImage, "protocols-image", "", "its image in pods that check a database or broker (default refuse them)")
	f.StringVar((*string)(&o.gate.PullPolicy), "gate-pull-policy", string(corev1.PullIfNotPresent), "pull policy of both")
	f.Func("gate-pull-secrets", "pull secrets to add to gated pods, separated by commas", listInto(&o.gate.PullSecrets))
	f.Func("excluded-namespaces", "namespaces that the pod webhook skips, separated by commas", listInto(&o.excludedNamespaces))
	f.Func("default-timeout", "time-out of pods that name none (default for ever)", durationInto(&o.gate.DefaultTimeout))
	o.policy.RouteDelay = kubeproxy.Auto
	f.Var((*kubeproxy.RouteDelayFlag)(&o.policy.RouteDelay), "route-delay", "how long an endpoint must have been ready before it counts; auto follows kube-proxy's settings")
	f.BoolVar(&o.policy.AllowSecrets, "allow-secrets", false, "let pods wait for Secrets")
	f.BoolVar(&o.gate.AllowAppAccess, "allow-app-access", false, "let annotations use the app's variables and files, and run commands in its image")
	f.BoolVar(&o.policy.AllowCrossNamespace, "allow-cross-namespace", false, "let pods wait for anything in any namespace")
	return f
}

func durationInto(d *time.Duration) func(string) error {
	return func(text string) (err error) {
		*d, err = requires.ParseDuration(text)
		return err
	}
}

func listInto(list *[]string) func(string) error {
	return func(text string) error {
		*list = append(*list, strings.Fields(strings.ReplaceAll(text, ",", " "))...)
		return nil
	}
}

func (o *options) validate() error {
	policies := []corev1.PullPolicy{corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever}
	isPort := func(port int) bool { return port > 0 && port < 1<<16 }
	switch {
	case o.gate.Image == "":
		return errors.New("--gate-image is required")
	case !slices.Contains(policies, o.gate.PullPolicy):
		return fmt.Errorf("--gate-pull-policy is %q; use Always, IfNotPresent or Never", o.gate.PullPolicy)
	case o.tlsMode != tlsSelfManaged && o.tlsMode != tlsCertManager:
		return fmt.Errorf("--tls-mode is %q; use %s or %s", o.tlsMode, tlsSelfManaged, tlsCertManager)
	case !isPort(o.webhookPort) || !isPort(o.httpPort) || o.webhookPort == o.httpPort:
		return errors.New("--webhook-port and --http-port must be two different ports from 1 to 65535")
	}
	return nil
}
