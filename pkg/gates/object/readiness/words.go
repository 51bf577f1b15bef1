package readiness

import (
	"slices"
	"strings"
	"unicode"
)

// meaning is what a word of a status says about the object.
type meaning int

const (
	meansNothing   meaning = iota
	meansWorking           // Ready, Succeeded
	meansMilestone         // Scheduled: it must be reached, but more may have to follow
	meansBusy              // Creating
	meansPaused            // Suspended
	meansBroken            // Degraded
)

func (m meaning) isGood() bool { return m == meansWorking || m == meansMilestone }
func (m meaning) isBad() bool  { return m == meansBusy || m == meansPaused || m == meansBroken }

var vocabulary = byWord(map[meaning]string{
	meansWorking: `ready available healthy running active serving operational online stable green ok connected
		succeeded succeed success successful successfully complete completed done passed
		synced synchronized reconciled applied deployed installed established provisioned programmed accepted admitted
		bound issued valid compliant enforced published provided uptodate insync`,
	meansMilestone: `initialized initialised created scheduled configured validated verified approved resolved registered
		launched attached allocated authenticated authorized reachable satisfied`,
	meansBusy: `pending waiting awaiting queued progressing progress inprogress reconciling processing
		creating initializing initialising provisioning installing deploying starting bootstrapping preparing configuring
		updating upgrading restarting rolling scaling resizing migrating restoring recovering syncing applying issuing
		deleting terminating stopping pausing draining retrying`,
	meansPaused: `paused suspended stopped halted hibernated hibernating`,
	meansBroken: `failed failure failures failing fail error errors errored err exception fatal degraded stalled stuck broken
		unhealthy unready unavailable unreachable unschedulable unsuccessful unrecoverable irreconcilable unresolved
		unauthorized unsynced outofsync noncompliant inactive offline disconnected down red yellow
		invalid misconfigured denied rejected refused forbidden conflict conflicted mismatch missing lost orphan orphaned
		aborted cancelled canceled terminated terminal recoverable expired exceeded timeout timedout backoff crash crashed
		fallback blocked pressure partial partially incomplete inconclusive insufficient violation violations cannot unable
		critical abnormal unsupported unassigned faulty faulted dead corrupt corrupted evicted oomkilled`,
})

func byWord(lists map[meaning]string) map[string]meaning {
	meanings := map[string]meaning{}
	for m, list := range lists {
		for word := range strings.FieldsSeq(list) {
			meanings[word] = m
		}
	}
	return meanings
}

// A longer text is a message, whose words tell nothing for sure.
const maxPhraseLength = 200

// wordsOf splits CamelCase, SNAKE_CASE and sentences alike, into lower case.
func wordsOf(phrase string) (words []string) {
	if len(phrase) > maxPhraseLength {
		return nil
	}
	for part := range strings.FieldsFuncSeq(phrase, func(r rune) bool { return !unicode.IsLetter(r) }) {
		isUpper := func(i int) bool { return i < len(part) && 'A' <= part[i] && part[i] <= 'Z' }
		start := 0
		for i := 1; i < len(part); i++ {
			endsAcronym := i+1 < len(part) && !isUpper(i+1)
			if isUpper(i) && (!isUpper(i-1) || endsAcronym) {
				words = append(words, strings.ToLower(part[start:i]))
				start = i
			}
		}
		words = append(words, strings.ToLower(part[start:]))
	}
	return words
}

func hasAny(words []string, wanted ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
}

func lastOf(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return words[len(words)-1]
}

// meaningOf reads the type or the reason of a condition, or the name of a field.
func meaningOf(words []string) meaning {
	joined := strings.Join(words, "")
	if whole, ok := vocabulary[joined]; ok {
		return whole
	}
	negation := slices.IndexFunc(words, func(word string) bool { return word == "not" || word == "no" || word == "non" })
	switch {
	case negation >= 0 && hasMeaning(words[:negation], meansBroken):
		return meansBroken
	case negation >= 0:
		return meaningOfNegated(words[negation+1:])
	case hasMeaning(words, meansBroken), strings.HasSuffix(joined, "timedout"), strings.HasSuffix(joined, "outofsync"):
		return meansBroken
	case hasMeaning(words, meansPaused):
		return meansPaused
	// ProvisioningSucceeded is over, and WaitingForPodsReady is not.
	case hasMeaning(words, meansBusy) && (len(words) > 3 || hasAny(words, "waiting", "awaiting", "pending") || !vocabulary[lastOf(words)].isGood()):
		return meansBusy
	case strings.HasSuffix(joined, "uptodate"):
		return meansWorking
	// UpgradeAvailable and ReadyToDeploy are about something that has not happened.
	case hasAny(words, "upgrade", "update", "updates") && lastOf(words) == "available", hasAny(words, "to", "for"):
		return meansNothing
	case vocabulary[lastOf(words)] == meansWorking:
		return meansWorking
	case hasMeaning(words, meansWorking), hasMeaning(words, meansMilestone):
		return meansMilestone
	}
	return meansNothing
}

func hasMeaning(words []string, m meaning) bool {
	return slices.ContainsFunc(words, func(word string) bool { return vocabulary[word] == m })
}

// meaningOfNegated takes the words after "not": NotReady is bad, and NoErrors is good but not enough.
func meaningOfNegated(words []string) meaning {
	switch m := meaningOf(words); {
	case m.isBad():
		return meansMilestone
	case m.isGood(), len(words) > 0 && hasAny(words[:1], "found", "matching", "allowed", "permitted", "started"):
		return meansBroken
	}
	return meansNothing
}

// meaningOfPhase reads the value of a field such as phase, state or health, which may be a short sentence.
func meaningOfPhase(value string) meaning {
	words := wordsOf(value)
	m := meaningOf(words)
	isUnderWay := func(word string) bool { return strings.HasSuffix(word, "ing") && vocabulary[word] != meansWorking }
	switch {
	case m.isBad(), m == meansWorking && len(words) <= 2:
		return m
	case hasAny(words, "warn", "warning", "deleted"):
		return meansBroken
	case slices.ContainsFunc(words, isUnderWay), hasAny(words, "unknown", "new", "init", "submitted", "requested"):
		return meansBusy
	case m == meansMilestone && hasAny(words, "healthy", "successfully"):
		return meansWorking
	}
	return m
}
