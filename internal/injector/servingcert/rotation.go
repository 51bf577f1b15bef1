package servingcert

import "time"

// rotation decides when the offered certificate replaces the served one.
type rotation struct {
	served, offered *credential
	offeredAt       time.Time
	trustedSince    time.Time // zero while some caBundle lacks the offered CA
}

func (r *rotation) offer(c *credential) {
	if c != r.offered {
		r.offered, r.offeredAt, r.trustedSince = c, time.Time{}, time.Time{}
	}
}

// advance takes note of whether every caBundle trusts the offered CA right now.
func (r *rotation) advance(now time.Time, trusted bool, settle time.Duration) {
	if r.offeredAt.IsZero() {
		r.offeredAt = now
	}
	if !trusted {
		r.trustedSince = time.Time{}
	} else if r.trustedSince.IsZero() {
		r.trustedSince = now
	}

	nothingToLose := r.served == nil || r.served.expired(now)
	// A renewal needs no new trust, but may not be valid yet by an API server's clock.
	renewal := !nothingToLose && r.served.ca.Equal(r.offered.ca) && now.Sub(r.offeredAt) >= settle
	if nothingToLose || renewal || r.settled(now, settle) {
		r.served = r.offered
	}
}

func (r *rotation) settled(now time.Time, settle time.Duration) bool {
	return !r.trustedSince.IsZero() && now.Sub(r.trustedSince) >= settle
}

func (r *rotation) neededCAs() bundle {
	if r.served.ca.Equal(r.offered.ca) {
		return bundle{r.served.ca}
	}
	return bundle{r.served.ca, r.offered.ca}
}
