//go:build faults && linux

package faults

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/cert"

	"ready.io/readygate/test/fixture"
)

func TestCARotation(t *testing.T) {
	withChart(t)
	f := startTraffic(t)
	old, err := currentCA(t.Context())
	require.NoError(t, err)

	began := time.Now()
	kubectl(t, "delete", "secret", "readygate-tls", inRelease)
	f.changeDependencies()

	var ca *x509.Certificate
	f.Await("a new CA", func(ctx context.Context) (err error) {
		ca, err = currentCA(ctx)
		if err == nil && ca.NotAfter.Equal(old.NotAfter) {
			return errors.New("it is the old one")
		}
		return err
	})
	for _, replica := range awaitReplicas(t, 2) {
		awaitMetrics(t, &replica, map[string]float64{
			`readygate_certificate_expiry_timestamp_seconds{certificate="ca"}`: float64(ca.NotAfter.Unix()),
		})
	}
	t.Logf("both replicas served the new CA after %s", time.Since(began).Round(100*time.Millisecond))

	// The overlap would end like this minutes later. It makes the API server shake hands anew, trusting only the new CA.
	bundle, err := cert.EncodeCertificates(ca)
	require.NoError(t, err)
	setBundle(t, bundle)

	assert.NoError(t, f.finish())
}

func TestCABundleWiped(t *testing.T) {
	withChart(t)
	f := startTraffic(t)

	began := time.Now()
	setBundle(t, nil)
	f.changeDependencies()

	f.Await("caBundle to come back", func(ctx context.Context) error {
		configuration, err := env.Clientset.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, fixture.Release, metav1.GetOptions{})
		if err == nil {
			_, err = cert.ParseCertsPEM(configuration.Webhooks[0].ClientConfig.CABundle)
		}
		return err
	})
	t.Logf("caBundle was back within %s", time.Since(began).Round(10*time.Millisecond))
	_ = f.finish() // until then the API server trusts no replica
}

func currentCA(ctx context.Context) (*x509.Certificate, error) {
	secret, err := env.Clientset.CoreV1().Secrets(fixture.ReleaseNamespace).Get(ctx, "readygate-tls", metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	certificates, err := cert.ParseCertsPEM(secret.Data[corev1.TLSCertKey])
	if err != nil {
		return nil, err
	}
	return certificates[0], nil
}

func setBundle(t *testing.T, bundle []byte) {
	t.Helper()
	value, err := json.Marshal(bundle)
	require.NoError(t, err)
	patch := fmt.Appendf(nil, `{"webhooks":[{"name":"policies.ready.io","clientConfig":{"caBundle":%s}},{"name":"pods.ready.io","clientConfig":{"caBundle":%[1]s}}]}`, value)
	patched, err := env.Clientset.AdmissionregistrationV1().MutatingWebhookConfigurations().Patch(t.Context(),
		fixture.Release, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	require.NoError(t, err)
	require.Equal(t, string(bundle), string(patched.Webhooks[0].ClientConfig.CABundle))
}
