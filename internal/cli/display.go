package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/wait"
)

const (
	redrawPeriod = 100 * time.Millisecond

	wrapOff    = "\x1b[?7l"
	wrapOn     = "\x1b[?7h"
	eraseLine  = "\x1b[2K"
	eraseBelow = "\x1b[J"
	cursorUpBy = "\x1b[%dA"
)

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
	drawn   bool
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
				d.draw(false)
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
	d.draw(true)
}

// draw leaves the cursor on the frame's first line, where it stays however a resize rewraps the
// lines below it. Wrapping is off meanwhile, because a terminal may report its new size late.
func (d *display) draw(last bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	width, height, err := term.GetSize(int(d.terminal.Fd()))
	if err != nil || width < 2 || height < 2 {
		return
	}
	d.view.elapsed, d.view.held = time.Since(d.started), time.Since(d.holding)
	// A full line counts as wrapped on some terminals, and the last line end must not scroll the first line away.
	rows := d.view.rows(width-1, height-1)
	if len(rows) == 0 && !d.drawn {
		return
	}

	var frame strings.Builder
	frame.WriteString("\r" + wrapOff)
	for _, r := range rows {
		frame.WriteString(eraseLine + r.paint(d.colour) + "\n")
	}
	frame.WriteString(eraseBelow)
	if !last && len(rows) > 0 {
		fmt.Fprintf(&frame, cursorUpBy, len(rows))
	}
	frame.WriteString(wrapOn)
	_, _ = io.WriteString(d.terminal, frame.String())
	d.drawn = true
}
