package capacity

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

func TestTheLastTenthIsKeptForSmallNamespaces(t *testing.T) {
	p := NewPool(1000)
	reserved := 0
	for p.Reserve(types.UID(fmt.Sprint(reserved)), Request{"large", 1}) {
		reserved++
	}
	assert.Equal(t, 900, reserved)
	assert.True(t, p.Reserve("small", Request{"small", smallNamespace}))
	assert.False(t, p.Reserve("0", Request{"large", 50}), "an edit cannot take more than a new pod could")
	p.Release("small")
	assert.False(t, p.Reserve("newcomer", Request{"large", 1}), "it came after one that was refused")
	p.ClearBacklog()
	assert.True(t, p.Reserve("0", Request{"large", 1}))

	assert.Equal(t, 10240, ForMemory(256<<20))
	assert.Zero(t, ForMemory(math.MaxInt64))
}

func TestAPodWhoseDeletionWasMissedLosesItsReservation(t *testing.T) {
	p := NewPool(1000)
	p.Reserve("gone", Request{"a", 1})
	p.Reserve("slow", Request{"a", 1})
	p.ReleaseUncached(nil)
	assert.True(t, p.Has("gone"), "it may be on its way into the cache")
	p.ReleaseUncached(sets.New[types.UID]("slow"))
	assert.False(t, p.Has("gone"))
	assert.True(t, p.Has("slow"))
}
