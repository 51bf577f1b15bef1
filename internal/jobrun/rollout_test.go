package jobrun

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

const (
	byHelm = `{manager: terraform, time: "2020-01-01T00:01:00Z", fieldsV1: {"f:metadata": {"f:annotations": {"f:meta.helm.sh/release-name": {}}}, "f:spec": {"f:template": {}}}}`
	setEnv = `{manager: kubectl-set, time: "2020-01-01T00:02:00Z", fieldsV1: {"f:spec": {"f:template": {"f:spec": {"f:containers": {
		'k:{"name":"app"}': {"f:env": {".": {}, 'k:{"name":"DEBUG"}': {".": {}, "f:name": {}, "f:value": {}}}}}}}}}}`
)

func deployment(t *testing.T, templateMetadata, env, managers string) *Object {
	var o Object
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, `{
		metadata: {creationTimestamp: "2020-01-01T00:00:00Z", annotations: {meta.helm.sh/release-name: shop}, managedFields: [%s]},
		spec: {template: {metadata: {%s}, spec: {containers: [{name: app, env: [%s]}]}}}}`, managers, templateMetadata, env), &o))
	return &o
}

func TestATemplateIsToldFromWhatHandsAndControllersAdd(t *testing.T) {
	of := func(o *Object) Rollout { return RolloutOf(o, o) }
	const debug, database = "{name: DEBUG, value: '1'}", "{name: DATABASE, value: two}"
	workload := deployment(t, "", "", byHelm)
	plain := of(workload)
	assert.Equal(t, "00:01", plain.Deployed.UTC().Format("15:04"))

	restarted := deployment(t, "creationTimestamp: null, labels: {pod-template-hash: a}, annotations: {kubectl.kubernetes.io/restartedAt: now}", "", "")
	assert.Equal(t, plain.Digest, RolloutOf(workload, restarted).Digest)

	edited := of(deployment(t, "", debug, byHelm+","+setEnv))
	assert.True(t, edited.Edited)
	assert.Equal(t, plain.Deployed, edited.Deployed)
	assert.NotEqual(t, plain.Digest, edited.Digest)
	assert.Equal(t, plain.Digest, edited.DeployedDigest)

	upgraded := deployment(t, "", database+","+debug, byHelm+","+setEnv)
	assert.NotEqual(t, plain.Digest, of(upgraded).DeployedDigest, "kubectl set made the list, and does not own all of it")
	assert.Zero(t, RolloutOf(upgraded, restarted).Deployed, "the ReplicaSet is an earlier one")
}
