package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/bench/report"
)

// publish takes the full-scale runs in a results file into the docs' own, and rewrites the page and the chart from that.
func publish(from string) error {
	docs := filepath.Join(tools.Root(), "docs", "performance")
	fresh, freshErr := report.Load(from)
	results, resultsErr := report.Load(docs + ".json")
	text, pageErr := os.ReadFile(docs + ".md")
	if err := errors.Join(freshErr, resultsErr, pageErr); err != nil {
		return err
	}
	for name, c := range fresh {
		if c.Scale != 1 {
			fmt.Printf("Leaving out %s, which ran at scale %g\n", name, c.Scale)
			continue
		}
		results[name] = c
	}

	sections, machines := map[string]string{}, map[string]bool{}
	for _, b := range benchmarks {
		c := results[b.name]
		if c == nil {
			return fmt.Errorf("there are no results for %s; run make bench CASES=%[1]s", b.name)
		}
		sections[b.name], machines[c.Machine] = c.Tables(), true
	}
	sections["machine"] = strings.Join(slices.Sorted(maps.Keys(machines)), "; ") + ".\n"
	page, err := fill(string(text), sections)
	if err != nil {
		return err
	}
	return errors.Join(
		results.Save(docs+".json"),
		os.WriteFile(docs+".md", []byte(page), 0o644),
		os.WriteFile(docs+".svg", []byte(report.Chart(results["flakes"].Races, results["start"].Series)), 0o644))
}

func fill(page string, sections map[string]string) (string, error) {
	const end = "<!-- end -->"
	for name, text := range sections {
		begin := "<!-- generated: " + name + " -->"
		before, rest, _ := strings.Cut(page, begin)
		_, after, found := strings.Cut(rest, end)
		if !found {
			return "", fmt.Errorf("docs/performance.md lacks %s followed by %s", begin, end)
		}
		page = before + begin + "\n\n" + text + "\n" + end + after
	}
	return page, nil
}
