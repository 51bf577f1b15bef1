package failedcreate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"ready.io/readygate/pkg/gates"
)

func TestTheCauseOfARefusal(t *testing.T) {
	const missed = `admission webhook "mutations.ready.io" denied the request: `
	for message, want := range map[string]Cause{
		`Error creating: Internal error occurred: failed calling webhook "pods.ready.io": failed to call webhook: no endpoints available`:   {Ours: true},
		`(combined from similar events): create Pod a-0 in StatefulSet a failed error: failed calling webhook "policies.ready.io": timeout`: {Ours: true},
		`Error creating: Internal error occurred: failed calling webhook "sidecar.example.com": connection refused`:                         {Requirement: "webhook:sidecar.example.com"},
		missed + `webhook:mesh on-missed=refuse: the pod could miss its mutation, so try again when it works: it is down`:                   {Ours: true, Requirement: "webhook:mesh on-missed=refuse"},
		missed + `readygate cannot admit this object: it is too large`:                                                                      {},
		`admission webhook "pods.ready.io" denied the request: webhook:a: unknown option`:                                                   {},
		`pods "a" is forbidden: exceeded quota`: {},
	} {
		assert.Equal(t, want, causeOf(message), message)
	}
}

func TestWhenAWorkloadLacksPods(t *testing.T) {
	for resource, cases := range map[gates.Resource]map[string]bool{
		gates.ReplicaSets: {
			"{spec: {replicas: 2}, status: {replicas: 1}}": true,
			"{spec: {replicas: 2}, status: {replicas: 2}}": false,
			"{spec: {replicas: 0}}":                        false,
		},
		gates.DaemonSets: {
			"status: {desiredNumberScheduled: 2, currentNumberScheduled: 2, updatedNumberScheduled: 1}": true,
			"status: {desiredNumberScheduled: 2, currentNumberScheduled: 2, updatedNumberScheduled: 2}": false,
		},
		gates.Jobs: {
			"{spec: {parallelism: 2}, status: {active: 1}}":                                    true,
			"{spec: {parallelism: 2, completions: 9}, status: {active: 1, succeeded: 7}}":      true,
			"{spec: {parallelism: 2, completions: 9}, status: {active: 1, succeeded: 8}}":      false,
			"{spec: {parallelism: 1, suspend: true}}":                                          false,
			"{spec: {parallelism: 1}, status: {conditions: [{type: Failed, status: 'True'}]}}": false,
		},
	} {
		for text, want := range cases {
			var o object
			require.NoError(t, yaml.Unmarshal([]byte(text), &o))
			assert.Equal(t, want, o.lacksPods(resource), "%s %s", resource.Kind, text)
		}
	}
}
