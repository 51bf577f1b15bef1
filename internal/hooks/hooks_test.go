package hooks

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPhases(t *testing.T) {
	for _, c := range []struct {
		helm, argo             string
		install, upgrade, sync Phase
		neverDeployed          bool
	}{
		{"", "", Main, Main, Main, false},
		{"post-install, Pre-Upgrade", "", After, Before, Before, false},
		{"pre-upgrade", "", Never, Before, Before, false},
		{"post-upgrade", "", Never, After, After, false},
		{"test,pre-delete,post-rollback", "", Never, Never, Never, true},
		{"", "PreSync", Main, Main, Before, false},
		{"pre-install", "Sync,PostSync", Before, Never, Main, false},
		{"pre-install", "Skip", Before, Never, Never, false},
		{"", "SyncFail", Main, Main, Never, true},
	} {
		h := Read(map[string]string{helmHook: c.helm, argoHook: c.argo})
		assert.Equal(t, []Phase{c.install, c.upgrade, c.sync}, []Phase{h.Phase(HelmInstall), h.Phase(HelmUpgrade), h.Phase(ArgoSync)}, c)
		assert.Equal(t, c.neverDeployed, h.NeverDeployed(), c)
		assert.Equal(t, c.helm+c.argo != "", h.IsHook(), c)
	}
}

func TestOrderAndDeletion(t *testing.T) {
	both := Read(map[string]string{helmHook: "pre-install", helmWeight: "-5", argoWave: " 2", helmDeletePolicy: "hook-failed"})
	assert.Equal(t, -5, both.Order(HelmInstall))
	assert.Equal(t, 2, both.Order(ArgoSync))
	assert.False(t, both.DeletedOnSuccess)

	notAHook := Read(map[string]string{helmWeight: "3"})
	assert.Equal(t, 0, notAHook.Order(HelmInstall))
	assert.Equal(t, 3, notAHook.Order(ArgoSync))

	assert.True(t, Read(map[string]string{helmDeletePolicy: "hook-failed, hook-succeeded"}).DeletedOnSuccess)
	assert.True(t, Read(map[string]string{argoDeletePolicy: "HookSucceeded"}).DeletedOnSuccess)
}
