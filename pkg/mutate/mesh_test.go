package mutate_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"ready.io/readygate/test/pods"
)

func TestMeshWarnings(t *testing.T) {
	const (
		dial, get     = "tcp:db:5432", "https://api/healthz"
		accepts, dead = "accepts every connection", "starts only after the gate"
	)
	for name, c := range map[string]struct{ requires, inits, apps, pod, warning string }{
		"istio CNI":           {get, "istio-validation", "istio-proxy", "", dead},
		"linkerd CNI":         {dial, "linkerd-network-validator", "linkerd-proxy", "", dead},
		"kuma CNI":            {dial, "kuma-validation", "kuma-sidecar", "", dead},
		"kuma CNI takes DNS":  {"dns:db", "kuma-validation", "kuma-sidecar", "", dead},
		"istio CNI and DNS":   {"dns:db", "istio-validation", "istio-proxy", "", ""},
		"CNI, no check":       {"service:db", "istio-validation", "istio-proxy", "", ""},
		"CNI, native proxy":   {get, "istio-validation istio-proxy*", "", "", ""},
		"CNI, port left out":  {get, "istio-validation", "istio-proxy", `metadata: {annotations: {traffic.sidecar.istio.io/excludeOutboundPorts: "80, 443"}}`, ""},
		"consul CNI":          {get, "consul-connect-inject-init", "consul-dataplane", `metadata: {annotations: {consul.hashicorp.com/redirect-traffic-config: "{}"}}`, dead},
		"consul without CNI":  {dial, "consul-connect-inject-init", "consul-dataplane", `metadata: {annotations: {consul.hashicorp.com/connect-inject: "true"}}`, ""},
		"gate behind set-up":  {"tcp:localhost:80 " + get, "istio-init cache*", "istio-proxy", "", get + " cannot pass"},
		"native proxy":        {dial, "linkerd-init linkerd-proxy*", "", "", accepts},
		"range left out":      {dial, "linkerd-init linkerd-proxy*", "", `metadata: {annotations: {config.linkerd.io/skip-outbound-ports: "25,5000-6000"}}`, ""},
		"other port left out": {dial, "linkerd-init linkerd-proxy*", "", `metadata: {annotations: {config.linkerd.io/skip-outbound-ports: "543,6000-7000"}}`, accepts},
		"password":            {"http://me:secret@api/", "istio-validation", "istio-proxy", "", "http://me:xxxxx@api/"},

		"asks for istio":     {dial, "", "", `metadata: {labels: {sidecar.istio.io/inject: "true"}}`, accepts},
		"asks for revision":  {dial, "", "", `metadata: {labels: {istio.io/rev: canary}}`, accepts},
		"asks for ambient":   {dial, "", "", `metadata: {labels: {istio.io/dataplane-mode: ambient, sidecar.istio.io/inject: "false"}}`, accepts},
		"asks for linkerd":   {dial, "", "", `metadata: {annotations: {linkerd.io/inject: enabled}}`, accepts},
		"asks for kuma":      {dial, "", "", `metadata: {labels: {kuma.io/sidecar-injection: enabled}}`, accepts},
		"asks for consul":    {dial, "", "", `metadata: {annotations: {consul.hashicorp.com/connect-inject: "true"}}`, accepts},
		"asks, with http":    {get, "", "", `metadata: {annotations: {linkerd.io/inject: enabled}}`, ""},
		"opts out":           {dial, "", "", `metadata: {labels: {istio.io/rev: canary, sidecar.istio.io/inject: "false"}}`, ""},
		"asks for ordinary":  {dial, "", "", `metadata: {labels: {sidecar.istio.io/inject: "true"}, annotations: {sidecar.istio.io/nativeSidecar: "false"}}`, ""},
		"asks, host network": {dial, "", "", `{metadata: {labels: {sidecar.istio.io/inject: "true"}}, spec: {hostNetwork: true}}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			pod := podWith(c.requires, c.inits, c.apps)
			require.NoError(t, yaml.UnmarshalStrict([]byte(c.pod), pod))
			_, warnings := admit(t, pod)
			pods.AssertWarning(t, c.warning, warnings)
		})
	}
}
