package netcheck

import (
	"time"

	"ready.io/readygate/internal/format/verdict"
)

// The pause doubles, which gives 4 tries in the first minute and 7 in ten. The longest is that of a container that keeps crashing.
const (
	firstLoginPause = 5 * time.Second
	maxLoginPause   = 5 * time.Minute
)

// Backoff spaces out logins that are refused, since servers lock an account after a few.
type Backoff struct {
	credentials string
	refusal     verdict.Item
	pause       time.Duration
	next        time.Time
}

// Pending returns the last refusal if these credentials must not be tried again yet.
func (b *Backoff) Pending(credentials string, now time.Time) *verdict.Item {
	if credentials != b.credentials || !now.Before(b.next) {
		return nil
	}
	return new(b.refusal)
}

// Refused records a login that the server has refused.
func (b *Backoff) Refused(credentials string, now time.Time, refusal verdict.Item) {
	pause := firstLoginPause
	if credentials == b.credentials {
		pause = min(max(2*b.pause, firstLoginPause), maxLoginPause)
	}
	*b = Backoff{credentials, refusal, pause, now.Add(pause)}
}

// BackoffHint ends the hint of a refused login.
const BackoffHint = "So that the account is not locked, a refused login is retried less and less often, down to once in 5 minutes; changed credentials are tried at once."
