package readiness

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
)

const private = "s3cret value"

// generator makes statuses from the names that the signs and rules look for, with values of any type.
type generator struct {
	*rand.Rand
	names, words []string
}

func pick[T any](g generator, from []T) T { return from[g.IntN(len(from))] }

func (g generator) value(depth int) any {
	switch choice := g.IntN(10); {
	case choice < 2 && depth > 0:
		return g.object(depth - 1)
	case choice < 3 && depth > 0:
		return []any{g.object(depth - 1), g.value(depth - 1)}
	case choice < 5:
		return pick(g, []any{nil, int64(0), int64(2), int64(-1), 2.5, []any{}})
	}
	return pick(g, g.words)
}

func (g generator) object(depth int) fields {
	object := fields{}
	for range g.IntN(4) {
		object[pick(g, g.names)] = g.value(depth)
	}
	if g.IntN(2) == 0 {
		object["conditions"] = []any{fields{"type": pick(g, g.words[1:]), "status": pick(g, []any{"True", "False", true, nil, private}),
			"reason": pick(g, g.words), "message": private}}
	}
	return object
}

var (
	anyNames = []string{"phase", "state", "status", "health", "ready", "replicas", "readyReplicas", "observedGeneration", "conditions",
		"parents", "parentRefs", "ancestors", "listeners", "error", "message", "name", "currentState", "desiredState", "byPod"}
	anyWords     = []string{private, "Ready", "Running", "Healthy", "Succeeded", "Failed", "Stalled", "Pending", "Programmed", "1/2", "", "\x1b[2J\n"}
	unknownWords = []string{private, "Larval", "Leader", "Initialized", "Scheduled"}
)

var badSigns = []func(status fields){
	func(status fields) { status["phase"] = "Failed" },
	func(status fields) { status["state"] = "Provisioning" },
	func(status fields) { status["healthy"] = false },
	func(status fields) { status["failureMessage"] = private },
	func(status fields) { status["unavailableReplicas"] = int64(1) },
	func(status fields) { status["members"] = []any{fields{"state": "Crashed"}} },
	func(status fields) { addCondition(status, "Degraded", "True") },
	func(status fields) { addCondition(status, "Ready", "False") },
	func(status fields) { addCondition(status, "StorageReady", "Unknown") },
}

func addCondition(status fields, conditionType, value string) {
	conditions, _ := status["conditions"].([]any)
	status["conditions"] = append(conditions, fields{"type": conditionType, "status": value})
}

func FuzzJudge(f *testing.F) {
	kinds := slices.Concat(families(f, "signs.yaml"), families(f, "rules.yaml"))
	for seed := range uint64(20) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		g := generator{rand.New(rand.NewPCG(seed, 1)), anyNames, anyWords}
		for range 100 {
			status := g.object(3)
			checkWhatIsPublic(t, Judge(t.Context(), pick(g, kinds).input(t, sample{Spec: g.object(2), Status: status})))

			worse := runtime.DeepCopyJSON(status)
			pick(g, badSigns)(worse)
			require.NotEqual(t, Ready, Judge(t.Context(), family{}.input(t, sample{Status: worse})).State, "%v", worse)

			unreadable := generator{g.Rand, []string{"phase", "state", "health", "url", "members"}, unknownWords}.object(3)
			require.NotEqual(t, Ready, Judge(t.Context(), family{}.input(t, sample{Status: unreadable})).State, "%v", unreadable)
		}
	})
}

func checkWhatIsPublic(t *testing.T, answer Answer) {
	require.NotContains(t, answer.Message+answer.Code+answer.Hint+answer.Idle, private)
	require.NotRegexp(t, "[\x00-\x1f]", answer.Message+answer.Detail+answer.Hint+answer.DetailedHint)
	for _, other := range answer.Also {
		checkWhatIsPublic(t, other)
	}
}
