// Package bench measures readygate, as the chart installs it, on the built-in cluster. See docs/performance.md.
package bench

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ready.io/readygate/test/bench/report"
)

var (
	chosen = flag.String("cases", "", "the cases to run, with commas between them; all by default")
	scale  = flag.Float64("scale", 1, "multiplies every count, for quick trials")
	seed   = flag.Uint64("seed", 1, "seeds all random timing and order")
)

var cases = map[string]func(*lab){
	"admission":  (*lab).admission,
	"apply":      (*lab).apply,
	"flakes":     (*lab).flakes,
	"gate":       (*lab).gate,
	"installs":   (*lab).installs,
	"namespaces": (*lab).namespaces,
	"release":    (*lab).release,
	"sets":       (*lab).sets,
	"start":      (*lab).start,
	"tenants":    (*lab).tenants,
}

// helmArgs are for the cases that cannot do with the default values.
var helmArgs = map[string][]string{"tenants": {"--set=allowSecrets=true"}}

// Benchmark gives each case a cluster of its own. It goes on after one that breaks, and names all missed targets at the end.
func Benchmark(b *testing.B) {
	require.True(b, *scale > 0 && *scale <= 10, "the scale must be above 0, and 10 at most")
	names, err := report.Choose(*chosen, slices.Sorted(maps.Keys(cases)))
	require.NoError(b, err)
	results, err := report.Load(report.Latest())
	require.NoError(b, err)

	var missed []string
	for _, name := range names {
		b.Run(name, func(b *testing.B) {
			b.ReportMetric(0, "ns/op") // leaves it out: each case reports its own figures
			l := newLab(b, helmArgs[name])
			cases[name](l)
			l.Seconds = int(time.Since(l.Started).Seconds())
			fmt.Printf("\n## %s (%d s)\n\n%s\n", name, l.Seconds, l.Tables())
			for _, miss := range l.Missed() {
				missed = append(missed, name+": "+miss)
			}
			leader := l.leader.UID // a case that replaces it has looked again
			l.must(l.findReplicas(b.Context()))
			require.Equal(b, leader, l.leader.UID, "the injector's leader changed")
			results[name] = l.Case
			l.must(results.Save(report.Latest()))
		})
	}
	for _, miss := range missed {
		b.Error("missed target in", miss)
	}
}
