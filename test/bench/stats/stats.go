// Package stats summarises the benchmarks' samples.
package stats

import (
	"math"
	"math/rand/v2"
	"slices"
)

const resamples = 2000

// Quantile returns the smallest sample that at least the share q of all samples do not exceed. It never
// interpolates, so the 99th percentile of fewer than 100 samples is the worst one. Without samples it is NaN.
func Quantile(samples []float64, q float64) float64 {
	if len(samples) == 0 {
		return math.NaN()
	}
	const rounding = 1e-9 // 0.07 × 100 is a little over 7
	rank := int(math.Ceil(q*float64(len(samples)) - rounding))
	return slices.Sorted(slices.Values(samples))[max(rank, 1)-1]
}

// Median is the 50th percentile.
func Median(samples []float64) float64 { return Quantile(samples, 0.5) }

// P99 is the 99th percentile.
func P99(samples []float64) float64 { return Quantile(samples, 0.99) }

// Summary is the spread of some samples.
type Summary struct {
	N      int     `json:"n"`
	Min    float64 `json:"min"`
	P25    float64 `json:"p25"`
	Median float64 `json:"median"`
	P75    float64 `json:"p75"`
	P99    float64 `json:"p99"`
	Max    float64 `json:"max"`
}

// Summarise needs at least one sample.
func Summarise(samples []float64) Summary {
	at := func(q float64) float64 { return Quantile(samples, q) }
	return Summary{len(samples), at(0), at(0.25), at(0.5), at(0.75), at(0.99), at(1)}
}

// Interval is a 95% confidence interval.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Compare applies compare to two arms, and bootstraps an interval for it. Samples with the same index come from
// the same round and share its noise, so they are drawn together. The arms must be equally long.
func Compare(a, b []float64, compare func(a, b []float64) float64) (float64, Interval) {
	random := rand.New(rand.NewPCG(1, 1))
	estimates, x, y := make([]float64, resamples), make([]float64, len(a)), make([]float64, len(a))
	for i := range estimates {
		for j := range a {
			round := random.IntN(len(a))
			x[j], y[j] = a[round], b[round]
		}
		estimates[i] = compare(x, y)
	}
	return compare(a, b), Interval{Quantile(estimates, 0.025), Quantile(estimates, 0.975)}
}

// RatioOfMedians is for Compare.
func RatioOfMedians(a, b []float64) float64 { return Median(a) / Median(b) }
