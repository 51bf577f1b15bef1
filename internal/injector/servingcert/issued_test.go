package servingcert

import (
	"crypto/tls"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"ready.io/readygate/test/pki"
)

func TestIssuedCertificateRotatesWithNoFailedAdmission(t *testing.T) {
	t.Parallel()
	f := newFixture(t, false)
	firstCA, secondCA := newCA(t, time.Hour), newCA(t, time.Hour)
	f.writeSecret(newLeaf(t, firstCA, hostName), firstCA)
	f.start()
	f.keepAdmitting()
	rotateTo := func(leaf, ca *tls.Certificate) {
		f.writeSecret(leaf, ca)
		f.await("all serve the new leaf", func() bool {
			return f.allServe(func(c *credential) bool { return c.certificate.Leaf.Equal(leaf.Leaf) })
		})
	}

	rotateTo(newLeaf(t, firstCA, hostName), firstCA)
	assert.True(t, f.bundlesAre(firstCA.Leaf))

	require.NoError(t, server.Client.Delete(t.Context(), f.secret()))
	rotateTo(newLeaf(t, secondCA, hostName), secondCA)
	assert.True(t, f.bundlesAre(firstCA.Leaf, secondCA.Leaf))

	withoutCAEntry := newLeaf(t, newCA(t, time.Hour), hostName)
	rotateTo(withoutCAEntry, nil)
	assert.True(t, f.bundlesAre(firstCA.Leaf, secondCA.Leaf, withoutCAEntry.Leaf))
}

func TestUnusableSecretIsExplainedAndNotServed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, false)
	f.createConfigurations()
	keeper := f.startReplica()
	notReadyFor := func(reason string) {
		require.EventuallyWithT(t, func(c *assert.CollectT) { assert.ErrorContains(c, keeper.Ready(), reason) }, patience, poll)
		assert.True(t, f.bundlesAre())
	}
	ca := newCA(t, time.Hour)
	notReadyFor("waiting for cert-manager to write Secret")
	f.writeSecret(newLeaf(t, ca, "other.example.com"), ca)
	notReadyFor("not " + hostName)
	f.writeSecret(newLeaf(t, ca, hostName), newCA(t, time.Hour))
	notReadyFor("unknown authority")
	expired := newCA(t, -time.Second)
	f.writeSecret(newLeaf(t, expired, hostName), expired)
	notReadyFor("has expired")

	f.writeSecret(newLeaf(t, ca, hostName), ca)

	f.awaitAdmission()
}

func (f *fixture) writeSecret(certificate, ca *tls.Certificate) {
	secret := f.secret()
	secret.Data = map[string][]byte{
		corev1.TLSCertKey:       bundle{certificate.Leaf}.encode(),
		corev1.TLSPrivateKeyKey: pki.KeyPEM(f, certificate),
	}
	if ca != nil {
		secret.Data[caKey] = bundle{ca.Leaf}.encode()
	}
	err := server.Client.Update(f.Context(), secret)
	if apierrors.IsNotFound(err) {
		err = server.Client.Create(f.Context(), secret)
	}
	require.NoError(f, err)
}

func newCA(t *testing.T, life time.Duration) *tls.Certificate { return pki.CA(t, -time.Minute, life) }

func newLeaf(t *testing.T, ca *tls.Certificate, name string) *tls.Certificate {
	return pki.Leaf(t, ca, name, -time.Minute, time.Hour)
}
