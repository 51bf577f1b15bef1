package report

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyMissedTargetsAreNamed(t *testing.T) {
	var c Case
	c.Add("At the most", 5, "ms", AtMost(5))
	c.Add("At the least", 5, "ms", AtLeast(5))
	c.Add("No target", 5, "ms", nil)
	assert.Empty(t, c.Missed())

	c.Add("Time", 6, "ms", AtMost(5))
	c.Add("Rate", 0.7, "×", AtLeast(0.8))
	c.Add("Memory", 100, "MiB", Under(100))
	assert.Equal(t, []string{
		"Time is 6 ms, and must be ≤ 5 ms", "Rate is 0.7×, and must be ≥ 0.8×", "Memory is 100 MiB, and must be < 100 MiB",
	}, c.Missed())
}
