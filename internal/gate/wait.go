package gate

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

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

type waiter struct {
	args gateargs.Args
	file string
	log  *reporter

	verdict    verdict.Verdict
	hasVerdict bool
	readError  string
	checks     checks
}

func (w *waiter) wait(stop <-chan os.Signal) int {
	w.log.say(introduction(w.args))
	defer w.checks.stop()
	// A node has few inotify instances per user, so a pod that is already free takes none.
	if w.read(); w.verdict.State == verdict.Ready {
		if code, done := w.decide(); done {
			return code
		}
	}

	poll := time.NewTicker(slowPoll)
	defer poll.Stop()
	changed, err := watch(filepath.Dir(w.file))
	if err != nil {
		poll.Reset(fastPoll)
		w.log.say("Polling for the verdict, because its folder cannot be watched: " + sanitize.Line(err.Error()))
	}
	began, silence := time.Now(), time.After(patience)

	for timedOut := w.args.Timeout == 0; ; {
		w.read()
		if code, done := w.decide(); done {
			return code
		}
		var deadline <-chan time.Time
		if left := w.timeLeft(time.Since(began)); !timedOut && left > 0 {
			deadline = time.After(left)
		} else if !timedOut {
			if code, done := w.timeOut(); done {
				return code
			}
			timedOut = true
		}
		select {
		case <-changed:
		case <-poll.C:
		case <-deadline:
		case <-silence:
			if !w.hasVerdict {
				w.log.say(noVerdictAdvice)
			}
		case answer := <-w.checks.answers:
			w.checks.record(answer)
		case <-w.checks.nextRound:
			w.checks.startRound()
		case signal := <-stop:
			w.log.conclude("Stopped by a signal ("+signal.String()+") while waiting.", w.blockers())
			number, _ := signal.(syscall.Signal)
			return exitSignal + int(number)
		}
	}
}

// timeLeft takes off the time that the pod was held before scheduling, but not before its own checks have had their say.
func (w *waiter) timeLeft(elapsed time.Duration) time.Duration {
	if w.clusterHolds() && !w.checks.blocked {
		return w.args.Timeout - elapsed
	}
	return w.args.Timeout - elapsed - w.verdict.Waited
}

// clusterHolds is also true while the injector counts out stable-for, so that the gate can count along.
func (w *waiter) clusterHolds() bool {
	return w.verdict.State == verdict.Ready || w.verdict.State == verdict.Waiting && len(w.verdict.Items) > 0 && len(verdict.Blockers(w.clusterItems())) == 0
}

func (w *waiter) clusterItems() []verdict.Item {
	return slices.DeleteFunc(slices.Clone(w.verdict.Items), func(item verdict.Item) bool { return item.Reason == verdict.ReasonInPodCheck })
}

func (w *waiter) read() {
	var err error
	w.verdict, w.hasVerdict, err = readVerdict(w.file)
	if err != nil && err.Error() != w.readError {
		w.readError = err.Error()
		w.log.say("Cannot read the verdict: " + sanitize.Line(w.readError))
	}
}

// decide reports what has changed, and whether the wait is over.
func (w *waiter) decide() (code int, done bool) {
	if !w.clusterHolds() {
		w.checks.stop()
	}
	switch state := w.verdict.State; {
	case w.verdict.ByHand():
		w.log.say(releasedByHand)
		return exitStart, true
	case w.clusterHolds():
		return exitStart, w.allHold()
	case state == verdict.Failed && !w.args.KeepWaiting:
		w.log.conclude("A requirement has failed.", verdict.Blockers(w.verdict.Items))
		return exitFailed, true
	case state == verdict.Failed:
		w.log.update("A requirement has failed. Waiting on, because the pod's restartPolicy is Always.", w.verdict.Items)
	case w.hasVerdict:
		w.log.update("Waiting:", w.verdict.Items)
	}
	return 0, false
}

func (w *waiter) allHold() bool {
	if len(w.args.Checks) > 0 && !w.checks.running() {
		w.log.say("The cluster's side is ready; checking from inside the pod.")
		w.checks.start(w.args.Checks, w.args.StableFor)
		if len(w.clusterItems()) > 0 {
			w.checks.afterWaiting = verdictLag
		}
	}
	switch hold := len(w.args.Checks) == 0 || w.checks.hold; {
	case hold && w.verdict.State != verdict.Ready:
		w.log.update("Everything holds; waiting for the injector to confirm that it stays so.", w.items())
	case hold:
		w.log.update("Ready; starting the pod.", w.items())
		return true
	case w.checks.pending > 0: // half a round is not worth a log entry
	case w.checks.stabilising():
		w.log.update("Everything holds; it must stay so for "+w.checks.stableFor.String()+".", w.items())
	default:
		w.log.update("Waiting:", w.items())
	}
	return false
}

func (w *waiter) timeOut() (code int, done bool) {
	headline := "Timed out after " + w.args.Timeout.String()
	switch {
	case w.args.StartOnTimeout:
		w.log.conclude(headline+"; starting the pod anyway, as ready.io/on-timeout asks.", w.blockers())
		return exitStart, true
	case w.args.KeepWaiting:
		w.log.report(headline+". Waiting on, because the pod's restartPolicy is Always.", w.blockers())
		return 0, false
	}
	w.log.conclude(headline+".", w.blockers())
	return exitTimedOut, true
}

// items puts the gate's own results in place of the controller's placeholders for them.
func (w *waiter) items() []verdict.Item {
	if !w.checks.running() {
		return w.verdict.Items
	}
	return append(w.clusterItems(), w.checks.items...)
}

// blockers never leaves a wait unexplained.
func (w *waiter) blockers() []verdict.Item {
	if !w.hasVerdict {
		return []verdict.Item{noVerdict}
	}
	if blockers := verdict.Blockers(w.items()); len(blockers) > 0 || len(w.items()) == 0 {
		return blockers
	}
	return []verdict.Item{notStableYet}
}
