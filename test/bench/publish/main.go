// Command publish takes the latest full-scale results of the cases in its argument, or of all, into docs/performance.json,
// and rewrites the results and the chart of docs/performance.md from that. Other cases keep their published figures.
package main

import (
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/bench/report"
)

func main() {
	log.SetFlags(0)
	if err := publish(strings.Join(os.Args[1:], ",")); err != nil {
		log.Fatal(err)
	}
}

func publish(list string) error {
	docs := filepath.Join(tools.Root(), "docs", "performance")
	latest, latestErr := report.Load(report.Latest())
	published, publishedErr := report.Load(docs + ".json")
	text, pageErr := os.ReadFile(docs + ".md")
	known := slices.AppendSeq(slices.Collect(maps.Keys(published)), maps.Keys(latest))
	slices.Sort(known)
	chosen, choiceErr := report.Choose(list, slices.Compact(known))
	if err := errors.Join(latestErr, publishedErr, pageErr, choiceErr); err != nil {
		return err
	}
	for _, name := range chosen {
		c := latest[name]
		switch {
		case c != nil && c.Scale == 1 && (published[name] == nil || !c.Started.Before(published[name].Started)):
			log.Println("Publishing", name)
			published[name] = c
		case list != "":
			return fmt.Errorf("%s has no new results at full scale; run make bench CASES=%[1]s", name)
		}
	}
	page, err := render(string(text), published)
	if err != nil {
		return err
	}
	return errors.Join(
		published.Save(docs+".json"),
		os.WriteFile(docs+".md", []byte(page), 0o644),
		os.WriteFile(docs+".svg", []byte(report.Chart(published["flakes"].Races, published["start"].Series)), 0o644))
}

// render rewrites the generated blocks of the page.
func render(page string, results report.Results) (string, error) {
	summary, err := results.Summary()
	if err != nil {
		return "", err
	}
	return fill(page, map[string]string{"results": summary, "machine": machines(results)})
}

func machines(results report.Results) (list string) {
	casesOn := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(results)) {
		machine := results[name].Machine
		casesOn[machine] = append(casesOn[machine], "`"+name+"`")
	}
	for _, machine := range slices.Sorted(maps.Keys(casesOn)) {
		list += fmt.Sprintf("- %s: %s.\n", machine, strings.Join(casesOn[machine], ", "))
	}
	return list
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
