//go:build unix

package cli

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/wait"
)

type terminal struct {
	*process
	keyboard *os.File
	drained  chan struct{}
}

func (s shell) onTerminal(columns, lines uint16, env string, args ...string) terminal {
	p := &process{shell: s, cmd: s.command(args...)}
	p.cmd.Env = append(p.cmd.Env, env)
	file, err := pty.StartWithSize(p.cmd, &pty.Winsize{Cols: columns, Rows: lines})
	require.NoError(s.t, err)
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(&p.out, file)
		_ = file.Close()
	}()
	return terminal{p, file, drained}
}

var colours = regexp.MustCompile(`\x1b\[\d+m`)

func TestDisplayRedrawsInPlaceAndFits(t *testing.T) {
	t.Parallel()
	const columns, lines = 40, 6
	s := newShell(t)
	args := []string{"wait"}
	for i := range 8 {
		args = append(args, fmt.Sprintf("configmap:settings-%d", i))
	}
	screen := s.onTerminal(columns, lines, "TERM=xterm", args...)
	screen.await("... 4 more not ready, 0 ok")
	for i := range 7 {
		s.configMap(fmt.Sprintf("settings-%d", i))
	}
	screen.await("... 7 ok")
	s.configMap("settings-7")
	<-screen.drained
	out := screen.finish().exits(exitOK).out
	assert.Contains(t, out, "\x1b[33mwaiting\x1b[0m")

	frames := strings.Split(colours.ReplaceAllString(out, ""), wrapOn)
	assert.Contains(t, frames[len(frames)-1], "ready after")
	for i, frame := range frames[:len(frames)-1] {
		body, move, _ := strings.Cut(strings.TrimPrefix(frame, "\r"+wrapOff), eraseBelow)
		rows := strings.Split(body, eraseLine)[1:]
		assert.Less(t, len(rows), lines)
		for _, row := range rows {
			assert.Less(t, cells(strings.TrimSuffix(row, "\r\n")), columns, row)
		}
		if i < len(frames)-2 {
			assert.Equal(t, fmt.Sprintf(cursorUpBy, len(rows)), move, "the next frame starts where this one did")
		} else {
			assert.Empty(t, move, "the last frame stays")
		}
	}
}

func TestDisplayWithoutColourEndsOnCtrlC(t *testing.T) {
	t.Parallel()
	screen := newShell(t).onTerminal(200, 24, "NO_COLOR=1", "wait", "configmap:missing")
	screen.await("[NotFound]")
	_, err := screen.keyboard.WriteString("\x03")
	require.NoError(t, err)
	<-screen.drained
	out := screen.finish().exits(exitInterrupted).out
	assert.NotRegexp(t, colours, out)
	assert.Regexp(t, `\x1b\[J\x1b\[\?7herror: interrupted after .*\r\nwaiting  configmap:missing: `, out)
}

func TestTerminalThatIsALogGetsPlainLines(t *testing.T) {
	t.Parallel()
	for _, env := range []string{"TERM=dumb", "CI=true"} {
		s := newShell(t)
		screen := s.onTerminal(80, 24, env, "wait", "configmap:settings")
		screen.await("waiting")
		s.configMap("settings")
		<-screen.drained
		assert.NotContains(t, screen.finish().exits(exitOK).out, "\x1b", env)
	}
}

func sampleView() view {
	return view{
		elapsed:    12300 * time.Millisecond,
		readyAfter: map[string]time.Duration{"rbac:default-editor": 3 * time.Second},
		report: wait.Report{Notes: []string{"crd:poddefaults: two CRDs have this name"}, Items: []verdict.Item{
			{State: verdict.Ready, Requirement: "rbac:default-editor"},
			{State: verdict.Waiting, Requirement: "object:widgets/a condition=Ready", Reason: "ConditionNotMet", Message: "準備ができていません\x1b[2J"},
			{
				State: verdict.Waiting, Requirement: "webhook:mresourceflavor.kb.io", Reason: "ConnectionRefused",
				Message: "1 of 2 endpoints refuses connections (10.244.2.2:9443, pod kueue-system/kueue-7d9f)",
				Hint:    "The pod is Ready but is not listening yet; see its log.",
			},
		}},
	}
}

func TestLayout(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	for _, size := range [][2]int{{160, 24}, {79, 24}, {39, 24}, {79, 4}, {79, 2}} {
		fmt.Fprintf(&text, "--- %d columns, %d lines\n", size[0], size[1])
		for _, r := range sampleView().rows(size[0], size[1]) {
			fmt.Fprintln(&text, r.text)
		}
	}
	golden(t, "layout", text.String())
}

func TestLayoutFitsEverySize(t *testing.T) {
	t.Parallel()
	v := sampleView()
	for columns := 1; columns <= 100; columns++ {
		for lines := 1; lines <= 40; lines += 1 + lines/5 {
			v.report.Stabilising = lines%2 == 0
			rows := v.rows(columns, lines)
			require.NotEmpty(t, rows)
			require.LessOrEqual(t, len(rows), lines)
			for _, r := range rows {
				require.LessOrEqual(t, cells(r.text), columns, r.text)
				require.NotContains(t, r.text, "\x1b")
			}
		}
	}
}
