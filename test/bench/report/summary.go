package report

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"
)

//go:embed summary.md.tmpl
var summaryTemplate string

// Summary renders the main figures as Markdown, in the sentences of summary.md.tmpl. A case that the template
// does not quote follows with all its tables, and every missed target is listed, so that the choice hides no bad result.
func (r Results) Summary() (string, error) {
	page, err := template.New("summary.md.tmpl").Parse(summaryTemplate)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	quotes := quoter{results: r, quoted: map[string]bool{}}
	if err := page.Execute(&text, quotes); err != nil {
		return "", err
	}
	var missed []string
	for _, name := range slices.Sorted(maps.Keys(r)) {
		if !quotes.quoted[name] {
			fmt.Fprintf(&text, "\n### `%s`\n\n%s", name, r[name].Tables())
		}
		for _, miss := range r[name].Missed() {
			missed = append(missed, fmt.Sprintf("- `%s`: %s.\n", name, miss))
		}
	}
	if len(missed) > 0 {
		text.WriteString("\n### Missed targets\n\n" + strings.Join(missed, ""))
	}
	return text.String(), nil
}

// quoter has the template's functions, and notes which cases they were asked about.
type quoter struct {
	results Results
	quoted  map[string]bool
}

func (q quoter) quote(name string) *Case {
	q.quoted[name] = true
	if c := q.results[name]; c != nil {
		return c
	}
	return &Case{}
}

func (q quoter) figures(name, suffix string) []Figure {
	return slices.DeleteFunc(slices.Clone(q.quote(name).Figures), func(f Figure) bool { return !strings.HasSuffix(f.Name, suffix) })
}

// Has reports whether the case has a figure whose name ends in suffix.
func (q quoter) Has(name, suffix string) bool { return len(q.figures(name, suffix)) > 0 }

// Figure gives the largest of the case's figures whose names end in suffix.
func (q quoter) Figure(name, suffix string) (string, error) {
	figures := q.figures(name, suffix)
	if len(figures) == 0 {
		return "", fmt.Errorf("the case %s has no figure whose name ends in %q", name, suffix)
	}
	largest := figures[0]
	for _, f := range figures {
		if f.Value > largest.Value {
			largest = f
		}
	}
	return withUnit(largest.Value, largest.Unit), nil
}

// Median gives the median of one arm, in the group whose name starts with prefix.
func (q quoter) Median(name, prefix, arm string) (string, error) {
	for _, s := range q.quote(name).Series {
		if strings.HasPrefix(s.Group, prefix) && s.Arm == arm {
			return withUnit(s.Median, s.Unit), nil
		}
	}
	return "", fmt.Errorf("the case %s has no arm %q in a group that starts with %q", name, arm, prefix)
}

// Races adds up the case's races.
func (q quoter) Races(name string) Race { return total(q.quote(name).Races) }

func total(races []Race) Race {
	var all Race
	for _, r := range races {
		all.Runs += r.Runs
		all.NoWaiting += r.NoWaiting
		all.Idiom += r.Idiom
		all.Readygate += r.Readygate
	}
	return all
}
