package servingcert

import (
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/test/pki"
)

func TestReadyOnlyOnceCABundleTrustsTheCertificate(t *testing.T) {
	t.Parallel()
	f := newFixture(t, true)
	keeper := f.startReplica()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.ErrorContains(c, keeper.Ready(), "MutatingWebhookConfiguration "+f.options.Configuration+" does not exist")
	}, patience, poll)

	f.createConfigurations()

	f.await("ready", func() bool { return keeper.Ready() == nil })
	assert.True(t, f.bundlesAre(f.served().ca))
	f.awaitAdmission()
	leaf := f.served().certificate.Leaf
	assert.Greater(t, time.Since(leaf.NotBefore), 2*time.Minute, "valid for an API server whose clock is behind")
	for label, expiry := range map[string]time.Time{"serving": leaf.NotAfter, "ca": f.served().ca.NotAfter} {
		var sample dto.Metric
		require.NoError(t, keeper.expiry.WithLabelValues(label).Write(&sample))
		assert.EqualValues(t, expiry.Unix(), sample.GetGauge().GetValue(), label)
	}
}

func TestDeletedSecretRotatesTheCAWithNoFailedAdmission(t *testing.T) {
	t.Parallel()
	f := newFixture(t, true)
	f.options.Timing.Overlap = 5 * time.Second
	f.start()
	f.keepAdmitting()
	old := f.served().ca
	mutatingBefore, validatingBefore := f.configurations()

	deleted := time.Now()
	require.NoError(t, server.Client.Delete(t.Context(), f.secret()))
	// This one has never had the old certificate, so it must wait to be trusted.
	f.startReplica()

	f.await("one serves from the new CA", func() bool { return !f.served().ca.Equal(old) })
	assert.GreaterOrEqual(t, time.Since(deleted), f.options.Timing.Settle, "API servers get time to notice")
	f.await("all serve from the new CA", func() bool { return f.allServe(func(c *credential) bool { return !c.ca.Equal(old) }) })
	f.await("the old CA is dropped", func() bool { return f.bundlesAre(f.served().ca) })
	mutating, validating := f.configurations()
	assert.Equal(t, mutatingBefore.Generation+2, mutating.Generation, "three replicas made one write to add and one to drop")
	assert.Equal(t, validatingBefore.Generation+2, validating.Generation)
	mutating.Webhooks[0].ClientConfig.CABundle = mutatingBefore.Webhooks[0].ClientConfig.CABundle
	assert.Equal(t, mutatingBefore.Webhooks, mutating.Webhooks, "only caBundle changed")
}

func TestLeafIsRenewedWithNoFailedAdmission(t *testing.T) {
	t.Parallel()
	f := newFixture(t, true)
	f.options.Timing.LeafLifetime, f.options.Timing.Settle = 8*time.Second, 200*time.Millisecond
	f.start()
	f.keepAdmitting()
	first := f.served()

	f.await("the first leaf has expired", func() bool { return first.expired(time.Now()) })

	assert.NotSame(t, first, f.served())
	assert.True(t, f.bundlesAre(first.ca))
}

func TestAgeingCAIsReplacedWithNoFailedAdmission(t *testing.T) {
	t.Parallel()
	f := newFixture(t, true)
	old := newCA(t, time.Hour)
	f.writeSecret(old, old)
	f.start()
	f.keepAdmitting()
	require.True(t, f.bundlesAre(old.Leaf))

	// The same key with little of its life left stands for the years passing.
	aged := pki.Reissue(t, old, -time.Hour, 10*time.Minute)
	f.writeSecret(aged, aged)

	f.await("all serve from a CA that the authority made", func() bool {
		return f.allServe(func(c *credential) bool { return c.ca.Subject.CommonName == "readygate-ca" })
	})
	mutating, _ := f.configurations()
	assert.True(t, parseBundle(mutating.Webhooks[0].ClientConfig.CABundle).has(old.Leaf), "the CAs overlap")
}

func TestCABundleIsRepaired(t *testing.T) {
	t.Parallel()
	f := newFixture(t, true)
	f.start()
	for damage, patch := range map[string]string{
		"wiped":   `[{"op":"remove","path":"/webhooks/0/clientConfig/caBundle"}]`,
		"garbled": `[{"op":"replace","path":"/webhooks/0/clientConfig/caBundle","value":"Cg=="}]`,
	} {
		mutating, validating := f.configurations()
		for _, object := range []client.Object{mutating, validating} {
			require.NoError(t, server.Client.Patch(t.Context(), object, client.RawPatch(types.JSONPatchType, []byte(patch))))
		}
		f.await("repaired after being "+damage, func() bool { return f.bundlesAre(f.served().ca) })
		f.awaitAdmission()
	}

	mutating, validating := f.configurations()
	require.NoError(t, server.Client.Delete(t.Context(), mutating))
	require.NoError(t, server.Client.Delete(t.Context(), validating))
	f.createConfigurations()
	f.await("filled in after being recreated", func() bool { return f.bundlesAre(f.served().ca) })
	f.awaitAdmission()
}
