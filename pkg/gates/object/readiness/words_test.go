package readiness

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWordsOf(t *testing.T) {
	for phrase, want := range map[string]string{
		"TLSCertReady": "tls cert ready", "HEALTH_OK": "health ok", "example.com/app-ready": "example com app ready", "readyToUse": "ready to use", "": "",
	} {
		assert.Equal(t, want, strings.Join(wordsOf(phrase), " "))
	}
}

func TestMeaningOfPhase(t *testing.T) {
	for want, phases := range map[meaning][]string{
		meansWorking:   {"Ready", "RUNNING", "green", "HEALTH_OK", "ClusterRunning", "ProvisioningSucceeded", "UpToDate", "Cluster in healthy state"},
		meansMilestone: {"Created", "Initialized", "NoErrors"},
		meansBusy:      {"Pending", "InProgress", "Setting up primary", "WaitingForPodsReady", "Rebalancing", "Unknown", "Creating pods to be ready"},
		meansPaused:    {"Suspended", "stopped"},
		meansBroken:    {"NotReady", "not ready", "NonCompliant", "PartiallyReady", "OutOfSync", "HEALTH_WARN", "CrashLoopBackOff", "SecretNotFound", "TimedOut"},
		meansNothing:   {"", "Larval", "UpgradeAvailable", "ReadyToDeploy", "Already", strings.Repeat("Ready ", 100)},
	} {
		for _, phase := range phases {
			assert.Equal(t, want, meaningOfPhase(phase), phase)
		}
	}
}
