package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"ready.io/readygate/internal/verdict"
	"ready.io/readygate/internal/wait"
)

const redrawPeriod = 100 * time.Millisecond

// display keeps a list up to date in place, on a terminal.
type display struct {
	terminal *os.File
	colour   bool
	started  time.Time
	stop     chan struct{}
	ticking  sync.WaitGroup

	mu      sync.Mutex
	view    view
	holding time.Time
	drawn   []row
}

func newDisplay(terminal *os.File, stableFor time.Duration) *display {
	d := &display{
		terminal: terminal,
		colour:   os.Getenv("NO_COLOR") == "",
		started:  time.Now(),
		stop:     make(chan struct{}),
		view:     view{stableFor: stableFor, readyAfter: map[string]time.Duration{}},
	}
	d.ticking.Go(func() {
		ticker := time.NewTicker(redrawPeriod)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				d.draw()
			case <-d.stop:
				return
			}
		}
	})
	return d
}

func (d *display) update(report wait.Report) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, item := range report.Items {
		if item.State != verdict.Ready {
			delete(d.view.readyAfter, item.Requirement)
		} else if _, known := d.view.readyAfter[item.Requirement]; !known {
			d.view.readyAfter[item.Requirement] = time.Since(d.started)
		}
	}
	if report.Stabilising && !d.view.report.Stabilising {
		d.holding = time.Now()
	}
	d.view.report = report
}

// close leaves only what is ready on the screen: the error that follows lists the rest, unclipped.
func (d *display) close() {
	close(d.stop)
	d.ticking.Wait()
	final := wait.Report{Notes: d.view.report.Notes}
	for _, item := range d.view.report.Items {
		if item.State == verdict.Ready {
			final.Items = append(final.Items, item)
		}
	}
	d.view.report = final
	d.draw()
}

func (d *display) draw() {
	d.mu.Lock()
	defer d.mu.Unlock()
	width, height, err := term.GetSize(int(d.terminal.Fd()))
	if err != nil || width < 2 || height < 2 {
		return
	}
	d.view.elapsed, d.view.held = time.Since(d.started), time.Since(d.holding)
	// The last column would wrap on some terminals, and the cursor needs the last line.
	rows := d.view.rows(width-1, height-1)
	if len(rows) == 0 && len(d.drawn) == 0 {
		return
	}

	var frame strings.Builder
	frame.WriteString("\r")
	if up := linesTaken(d.drawn, width); up > 0 {
		fmt.Fprintf(&frame, "\x1b[%dA", up)
	}
	for _, r := range rows {
		frame.WriteString(r.paint(d.colour) + "\x1b[K\n")
	}
	frame.WriteString("\x1b[J")
	_, _ = io.WriteString(d.terminal, frame.String())
	d.drawn = rows
}

// linesTaken allows for a terminal that has been narrowed, and has rewrapped what was drawn.
func linesTaken(rows []row, width int) int {
	lines := 0
	for _, r := range rows {
		lines += max(1, (cells(r.text)+width-1)/width)
	}
	return lines
}
