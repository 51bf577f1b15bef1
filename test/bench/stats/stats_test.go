package stats

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func shuffled(n int) (samples []float64) {
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(n) {
		samples = append(samples, float64(i+1))
	}
	return samples
}

func TestQuantileIsTheNearestRank(t *testing.T) {
	assert.Equal(t, Summary{N: 200, Min: 1, P25: 50, Median: 100, P75: 150, P99: 198, Max: 200}, Summarise(shuffled(200)))
	assert.Equal(t, Summary{N: 1, Min: 1, P25: 1, Median: 1, P75: 1, P99: 1, Max: 1}, Summarise(shuffled(1)))
	assert.Equal(t, 3.0, Median(shuffled(5)))
	assert.Equal(t, 7.0, Quantile(shuffled(100), 0.07))
	assert.Equal(t, 99.0, P99(shuffled(99)), "too few samples must not hide the worst")
	assert.True(t, math.IsNaN(Median(nil)))
}

func TestQuantileLeavesTheOrderOfRounds(t *testing.T) {
	samples := shuffled(20)
	Median(samples)
	assert.Equal(t, shuffled(20), samples)
}

func TestNoiseThatBothArmsShareCancels(t *testing.T) {
	slow, quick := shuffled(40), shuffled(40)
	for i := range slow {
		slow[i] *= 2
	}
	ratio, interval := Compare(slow, quick, RatioOfMedians)
	assert.Equal(t, 2.0, ratio)
	assert.Equal(t, Interval{2, 2}, interval)
}

func TestIntervalCoversTheTruthAndNarrowsWithMoreRounds(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	width := func(rounds int) float64 {
		slow, quick := make([]float64, rounds), make([]float64, rounds)
		for i := range rounds {
			slow[i], quick[i] = 3*(1+random.Float64()), 1+random.Float64()
		}
		_, interval := Compare(slow, quick, RatioOfMedians)
		assert.Less(t, interval.Low, 3.0)
		assert.Greater(t, interval.High, 3.0)
		return interval.High - interval.Low
	}
	assert.Less(t, 2*width(400), width(20))
}
