package certmanager_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cert-manager/cert-manager/pkg/controller"
	"github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/approver"
	"github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/ca"
	"github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/selfsigned"
	"github.com/cert-manager/cert-manager/pkg/controller/certificates/issuing"
	"github.com/cert-manager/cert-manager/pkg/controller/certificates/keymanager"
	"github.com/cert-manager/cert-manager/pkg/controller/certificates/readiness"
	"github.com/cert-manager/cert-manager/pkg/controller/certificates/requestmanager"
	"github.com/cert-manager/cert-manager/pkg/controller/certificates/trigger"
	"github.com/cert-manager/cert-manager/pkg/controller/issuers"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/ca"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/selfsigned"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// startCertManager installs cert-manager's CRDs and runs its issuing controllers in this process.
// Its admission webhook and cainjector do not run.
func startCertManager(t *testing.T) {
	source, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f={{.Dir}}", "github.com/cert-manager/cert-manager").Output()
	require.NoError(t, err)
	_, err = envtest.InstallCRDs(server.Config, envtest.CRDInstallOptions{
		Paths:              []string{filepath.Join(strings.TrimSpace(string(source)), "deploy", "crds")},
		ErrorIfPathMissing: true,
		MaxTime:            time.Minute,
	})
	require.NoError(t, err)

	factory, err := controller.NewContextFactory(t.Context(), controller.ContextOptions{
		Kubeconfig: server.Kubeconfig(t, server.Config),
		CertificateOptions: controller.CertificateOptions{
			CertificateRequestMinimumBackoffDuration: time.Hour,
			CertificateRequestMaximumBackoffDuration: time.Hour,
		},
	})
	require.NoError(t, err)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for _, name := range []string{
		issuers.ControllerName, trigger.ControllerName, keymanager.ControllerName, requestmanager.ControllerName,
		issuing.ControllerName, readiness.ControllerName, approver.ControllerName, ca.CRControllerName, selfsigned.CRControllerName,
	} {
		c, err := controller.Known()[name](factory)
		require.NoError(t, err, name)
		running.Go(func() {
			if err := c.Run(2, t.Context()); t.Context().Err() == nil {
				assert.NoError(t, err, name)
			}
		})
	}
	shared, err := factory.Build()
	require.NoError(t, err)
	shared.SharedInformerFactory.Start(t.Context().Done())
	shared.KubeSharedInformerFactory.Start(t.Context().Done())
}
