package report

import (
	"fmt"
	"html"
	"strings"
)

const (
	chartWidth = 760
	barsLeft   = 250
	barsWidth  = 400
	rowHeight  = 24
)

type panel struct {
	title string
	bars  []bar
}

type bar struct {
	label, text      string
	value, low, high float64 // low and high are the whisker's ends, if they differ
}

// Chart draws the failed runs of all races together, and the times of starts on one scale, as SVG.
func Chart(races []Race, starts []Series) string {
	var svg drawing
	all := total(races)
	count := func(label string, failed int) bar {
		return bar{label: label, text: fmt.Sprint(failed), value: float64(failed)}
	}
	svg.panel(panel{fmt.Sprintf("Failed starts in %d races", all.Runs), []bar{
		count("no waiting", all.NoWaiting), count("kubectl wait", all.Idiom), count("readygate", all.Readygate),
	}}, float64(all.Runs))

	var panels []panel
	var longest float64
	for i, s := range starts {
		if i == 0 || s.Group != starts[i-1].Group {
			panels = append(panels, panel{title: s.Group + " (median and middle half)"})
		}
		last := &panels[len(panels)-1]
		last.bars = append(last.bars, bar{s.Arm, withUnit(s.Median, s.Unit), s.Median, s.P25, s.P75})
		longest = max(longest, s.P75)
	}
	for _, p := range panels {
		svg.panel(p, longest)
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="14">
<rect width="%[1]d" height="%[2]d" fill="#ffffff"/>
%s</svg>
`, chartWidth, svg.y+rowHeight/2, svg.body.String())
}

type drawing struct {
	body strings.Builder
	y    int
}

func (d *drawing) panel(p panel, full float64) {
	x := func(value float64) float64 { return barsLeft + barsWidth*value/full }
	d.y += rowHeight + 6
	d.text(16, `font-weight="bold"`, p.title)
	for _, b := range p.bars {
		d.y += rowHeight
		colour := "#aab2bb"
		if strings.Contains(b.label, "readygate") {
			colour = "#3b82d6"
		}
		d.text(barsLeft-10, `text-anchor="end"`, strings.ReplaceAll(b.label, "`", ""))
		d.box(barsLeft, max(x(b.value), barsLeft+1), 16, colour)
		if b.high > b.low {
			d.box(x(b.low), x(b.high), 2, "#1f2328")
		}
		d.text(x(max(b.value, b.high))+8, `text-anchor="start"`, b.text)
	}
	d.y += 8
}

func (d *drawing) text(x float64, attributes, text string) {
	fmt.Fprintf(&d.body, `<text x="%.0f" y="%d" fill="#1f2328" %s>%s</text>`+"\n", x, d.y, attributes, html.EscapeString(text))
}

func (d *drawing) box(left, right float64, height int, colour string) {
	fmt.Fprintf(&d.body, `<rect x="%.0f" y="%d" width="%.0f" height="%d" fill="%s"/>`+"\n", left, d.y-5-height/2, right-left, height, colour)
}
