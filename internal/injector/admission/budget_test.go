package admission_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"ready.io/readygate/internal/budget"
	"ready.io/readygate/internal/injector/admission"
)

func TestAPodIsRefusedOnlyIfItWouldNotFitTheBudget(t *testing.T) {
	limited := options
	limited.Budget = budget.ForMemory(256 << 20)
	send := func(containers string) (allowed bool, message string) {
		pod := `{"metadata": {"annotations": {"ready.io/requires": "configmap:a"}}, "spec": {"containers": [` + containers + `]}}`
		response := review(t, handlers(limited), admission.PodsPath, "Pod", []byte(pod))
		return response.Allowed && len(response.Patch) > 0, response.Result.Message
	}
	for _, args := range []int{1, 100_000} {
		allowed, message := send(`{"name": "app", "args": [""` + strings.Repeat(`,""`, args) + `]}`)
		assert.True(t, allowed, message)
	}
	// The API server validates only after the webhooks. Each of these takes 400 bytes once it is decoded.
	allowed, message := send("{}" + strings.Repeat(",{}", 200_000))
	assert.False(t, allowed)
	assert.Contains(t, message, "more than the 56 MiB")
}
