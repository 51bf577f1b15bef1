// Package report stores the benchmarks' results, and turns them into tables and a chart.
package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/bench/stats"
)

// Results has the latest run of each case, by its name.
type Results map[string]*Case

// Case is one run of one benchmark.
type Case struct {
	Started time.Time `json:"started"`
	Seconds int       `json:"seconds"`
	Seed    uint64    `json:"seed"`
	Scale   float64   `json:"scale"`
	Machine string    `json:"machine"`
	Races   []Race    `json:"races,omitempty"`
	Figures []Figure  `json:"figures"`
	Series  []Series  `json:"series,omitempty"`
}

// Figure is one number, and its target if it has one.
type Figure struct {
	Name     string          `json:"name"`
	Value    float64         `json:"value"`
	Unit     string          `json:"unit,omitempty"`
	Interval *stats.Interval `json:"interval,omitempty"`
	Target   *Target         `json:"target,omitempty"`
}

// Target is a bound on a figure.
type Target struct {
	Relation string  `json:"relation"`
	Bound    float64 `json:"bound"`
}

// AtMost is met by the bound itself.
func AtMost(bound float64) *Target { return &Target{"≤", bound} }

// Under is not met by the bound itself.
func Under(bound float64) *Target { return &Target{"<", bound} }

// AtLeast is met by the bound itself.
func AtLeast(bound float64) *Target { return &Target{"≥", bound} }

func (t Target) in(unit string) string { return t.Relation + " " + withUnit(t.Bound, unit) }

func (t Target) metBy(value float64) bool {
	switch t.Relation {
	case "≥":
		return value >= t.Bound
	case "<":
		return value < t.Bound
	default:
		return value <= t.Bound
	}
}

// Series is one arm's samples.
type Series struct {
	Group string `json:"group"`
	Arm   string `json:"arm"`
	Unit  string `json:"unit"`
	stats.Summary
}

// Race counts the failed runs of one start-up race in each arm.
type Race struct {
	Name      string `json:"name"`
	Runs      int    `json:"runs"`
	NoWaiting int    `json:"noWaiting"`
	Idiom     int    `json:"idiom"`
	Readygate int    `json:"readygate"`
}

// Add records a figure. The target may be nil.
func (c *Case) Add(name string, value float64, unit string, target *Target) {
	c.Figures = append(c.Figures, Figure{Name: name, Value: value, Unit: unit, Target: target})
}

// AddRatio records the ratio of two arms' medians.
func (c *Case) AddRatio(name string, a, b []float64, target *Target) {
	c.AddComparison(name, a, b, stats.RatioOfMedians, "×", target)
}

// AddComparison records any comparison of two arms, with its interval if there were rounds enough for one.
func (c *Case) AddComparison(name string, a, b []float64, compare func(a, b []float64) float64, unit string, target *Target) {
	value, interval := stats.Compare(a, b, compare)
	c.Add(name, value, unit, target)
	if len(a) >= 10 {
		c.Figures[len(c.Figures)-1].Interval = &interval
	}
}

// AddSeries records the spread of one arm.
func (c *Case) AddSeries(group, arm, unit string, samples []float64) {
	c.Series = append(c.Series, Series{group, arm, unit, stats.Summarise(samples)})
}

// Missed describes each figure that misses its target.
func (c *Case) Missed() (missed []string) {
	for _, f := range c.Figures {
		if f.Target != nil && !f.Target.metBy(f.Value) {
			missed = append(missed, fmt.Sprintf("%s is %s, and must be %s", f.Name, withUnit(f.Value, f.Unit), f.Target.in(f.Unit)))
		}
	}
	return missed
}

// Choose returns the cases in a list with commas, or all that are known if it is empty.
func Choose(list string, known []string) ([]string, error) {
	chosen := strings.Fields(strings.ToLower(strings.ReplaceAll(list, ",", " ")))
	if len(chosen) == 0 {
		return known, nil
	}
	for _, name := range chosen {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no case %q; choose from %s", name, strings.Join(known, ", "))
		}
	}
	return chosen, nil
}

// Latest is the file in which each case replaces the results of its last run.
func Latest() string { return filepath.Join(tools.Root(), "dist", "bench.json") }

// Load reads a results file. A missing one is empty.
func Load(path string) (Results, error) {
	results := Results{}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return results, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &results)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return results, nil
}

// Save writes a results file.
func (r Results) Save(path string) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}
