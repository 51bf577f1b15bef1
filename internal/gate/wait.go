package gate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"ready.io/readygate/internal/command"
	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/sanitize"
)

const (
	// slowPoll only backs up inotify. fastPoll replaces it where there is none to be had.
	slowPoll = 5 * time.Second
	fastPoll = 250 * time.Millisecond
	// patience is well beyond the time that a working injector needs for a first verdict.
	patience = 10 * time.Second
	// verdictLag is the time that a break in the cluster is given to reach the file.
	verdictLag = 1500 * time.Millisecond
)

type gate struct {
	args gateargs.Args
	file string // of the verdict; `gate wait` has none
	log  *reporter

	sharedDir string
	waited    time.Duration // of the time-out, by the container before this one
	gaveUp    bool          // the pod starts only because the time is up

	verdict    verdict.Verdict
	hasVerdict bool
	readError  string
	checks     checks

	variables    *variables
	restartAfter time.Duration // zero is never

	afterBlockedRound func() (code int, done bool) // may be nil
}

func (g *gate) wait(stop <-chan os.Signal) int {
	defer command.AwaitAll()
	defer g.checks.stop()
	// A node has few inotify instances per user, so a pod that is already free takes none.
	g.read()
	if g.verdict.State == verdict.Ready {
		if code, done := g.decide(); done {
			return code
		}
	}

	poll := time.NewTicker(slowPoll)
	defer poll.Stop()
	changed, err := g.watchVerdict()
	if err != nil {
		poll.Reset(fastPoll)
		g.log.say("Polling for the verdict, because its folder cannot be watched: " + sanitize.Line(err.Error()))
	}
	began, silence := time.Now(), time.After(patience)

	for timedOut := false; ; {
		g.read()
		if code, done := g.decide(); done {
			return code
		}
		var deadline <-chan time.Time
		switch left := g.timeLeft(time.Since(began)); {
		case g.timeout() == 0, timedOut && !g.verdict.Started:
		case left > 0:
			deadline = time.After(left)
		default:
			if code, done := g.timeOut(); done {
				return code
			}
			timedOut = true
		}
		select {
		case <-changed:
		case <-poll.C:
		case <-deadline:
		case <-silence:
			if g.lacksVerdict() {
				g.log.say(noVerdictAdvice)
			}
		case answer := <-g.checks.answers:
			g.checks.record(answer)
			if g.afterBlockedRound != nil && g.checks.pending == 0 && g.checks.blocked {
				if code, done := g.afterBlockedRound(); done {
					return code
				}
			}
		case <-g.checks.nextRound:
			if g.restartAfter > 0 && g.checks.blocked && time.Since(began) > g.restartAfter {
				g.log.conclude("Restarting, to get the current variables and files.", g.blockers())
				return gateargs.ExitRestart
			}
			g.refreshVariables()
			g.checks.startRound()
		case signal := <-stop:
			g.log.conclude("Stopped by a signal ("+signal.String()+") while waiting.", g.blockers())
			return gateargs.ExitOnSignal(signal)
		}
	}
}

func (g *gate) timeout() time.Duration { return g.args.TimeoutOf(g.verdict) }

// timeLeft takes off the time that the pod was held before this container started, but not before its own checks have had their say.
func (g *gate) timeLeft(elapsed time.Duration) time.Duration {
	switch {
	case g.verdict.Started:
		return g.timeout() - elapsed - g.waited
	case g.clusterHolds() && !g.checks.blocked:
		return g.timeout() - elapsed
	}
	return g.timeout() - elapsed - g.verdict.Waited - g.waited
}

func (g *gate) lacksVerdict() bool { return !g.hasVerdict && !g.args.NoVerdict }

// confirmed is true once only the gate's own checks are left. A pod that needed no verdict needs one if its annotation gains a cluster-side requirement.
func (g *gate) confirmed() bool {
	return g.verdict.State == verdict.Ready || g.args.NoVerdict && g.verdict.State == verdict.Waiting && len(g.verdict.ClusterItems()) == 0
}

// clusterHolds is also true while the injector counts out stable-for, so that the gate can count along.
func (g *gate) clusterHolds() bool {
	return g.confirmed() || g.verdict.State == verdict.Waiting && len(g.verdict.Items) > 0 && len(verdict.Blockers(g.verdict.ClusterItems())) == 0
}

func (g *gate) refreshVariables() {
	if changed := g.variables.refresh(); len(changed) > 0 {
		g.log.say("A Secret or ConfigMap has changed " + sanitize.Clip(sanitize.Line(strings.Join(changed, ", ")), 400) + ".")
		g.log.lastUpdate = "" // the injector reads the blockers from the end of the log
	}
}

func (g *gate) watchVerdict() (<-chan fsnotify.Event, error) {
	if g.file == "" {
		return nil, nil
	}
	return watch(filepath.Dir(g.file))
}

func (g *gate) read() {
	if g.file == "" {
		g.verdict.State = verdict.Waiting
		return
	}
	var err error
	g.verdict, g.hasVerdict, err = readVerdict(g.file)
	if err != nil && err.Error() != g.readError {
		g.readError = err.Error()
		g.log.say("Cannot read the verdict: " + sanitize.Line(g.readError))
	}
}

// decide reports what has changed, and whether the wait is over.
func (g *gate) decide() (code int, done bool) {
	if !g.clusterHolds() {
		g.checks.stop()
	}
	switch state := g.verdict.State; {
	case g.verdict.ByHand():
		g.log.say(releasedByHand)
		return exitStart, true
	case g.clusterHolds():
		return exitStart, g.allHold()
	case state == verdict.Failed && !g.args.KeepWaiting:
		g.log.conclude("A requirement has failed.", verdict.Blockers(g.verdict.Items))
		return gateargs.ExitFailed, true
	case state == verdict.Failed:
		g.log.update("A requirement has failed. Still waiting, because a pod whose restartPolicy is Always cannot fail.", g.verdict.Items)
	case g.hasVerdict:
		g.log.update("Waiting:", g.verdict.Items)
	}
	return 0, false
}

func (g *gate) allHold() bool {
	if len(g.args.Checks) > 0 && !g.checks.running() {
		g.log.say("Checking from inside the pod.")
		g.refreshVariables()
		g.checks.start(g.args.Checks, g.args.StableFor)
		if len(g.verdict.ClusterItems()) > 0 && !g.verdict.Started {
			g.checks.afterWaiting = verdictLag
		}
	}
	switch hold := len(g.args.Checks) == 0 || g.checks.hold; {
	case hold && !g.confirmed():
		g.log.update("Everything holds; waiting for the injector to confirm that it stays so.", g.items())
	case hold:
		g.log.update(g.readyHeadline(), g.items())
		return true
	case g.checks.pending > 0: // half a round is not worth a log entry
	case g.checks.stabilising():
		g.log.update("Everything holds; it must stay so for "+g.checks.stableFor.String()+".", g.items())
	default:
		g.log.update(g.checks.printed()+"Waiting:", g.items())
	}
	return false
}

func (g *gate) readyHeadline() string {
	if g.args.HandOver {
		return "Ready so far; exec: is checked in a later init container."
	}
	return "Ready; starting the pod."
}

func (g *gate) timeOut() (code int, done bool) {
	headline := "Timed out after " + g.timeout().String()
	switch {
	case g.verdict.Started:
		g.gaveUp = true
		g.log.conclude(headline+"; starting the pod anyway, because it has started before.", g.blockers())
		return exitStart, true
	case g.args.StartOnTimeout:
		g.gaveUp = true
		g.log.conclude(headline+"; starting the pod anyway, as ready.io/on-timeout asks.", g.blockers())
		return exitStart, true
	case g.args.KeepWaiting:
		g.log.report(headline+". Still waiting, because a pod whose restartPolicy is Always cannot fail.", g.blockers())
		return 0, false
	}
	g.log.conclude(headline+".", g.blockers())
	return gateargs.ExitTimedOut, true
}

// items puts the gate's own results in place of the controller's placeholders for them.
func (g *gate) items() []verdict.Item {
	if !g.checks.running() {
		return g.verdict.Items
	}
	// The verdict of a pod that has started before lists its in-pod checks as met.
	items := slices.DeleteFunc(g.verdict.ClusterItems(), func(item verdict.Item) bool { return slices.ContainsFunc(g.checks.items, item.SameRequirement) })
	return append(items, g.checks.items...)
}

// blockers never leaves a wait unexplained.
func (g *gate) blockers() []verdict.Item {
	if g.lacksVerdict() {
		return []verdict.Item{noVerdict}
	}
	if blockers := verdict.Blockers(g.items()); len(blockers) > 0 || len(g.items()) == 0 {
		return blockers
	}
	return []verdict.Item{notStableYet}
}
