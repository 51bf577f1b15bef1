package budget

import (
	"maps"
	"slices"
)

// Claim asks for bytes that stay in use until they are released.
type Claim struct {
	Namespace string
	Bytes     int
	// InTurn is for a pod that did not fit, and is now checked briefly. It may use what is set aside for that.
	InTurn bool
}

// Keep sets an owner's reservation, and reports whether it fits. If it does not, the owner is left with none.
// The owner is any comparable value.
func (b *Budget) Keep(owner any, c Claim) bool {
	if b == nil {
		return true
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	had := b.release(owner)
	if c.Bytes > had && !b.fits(c) {
		return false
	}
	if c.Bytes > 0 {
		b.reservations[owner] = c
		b.ledgerOf(c).add(c.Namespace, c.Bytes)
	}
	return true
}

// fits gives three quarters to whoever comes first, an eighth more to namespaces that keep little, and the rest to turns.
func (b *Budget) fits(c Claim) bool {
	eighth := b.limits.Kept / 8
	overflow := func(more int) int { return max(0, b.inTurn.total+more-eighth) } // of the turns, into the three quarters
	if c.InTurn {
		return overflow(c.Bytes) == 0 || b.kept.total+overflow(c.Bytes) <= 6*eighth
	}
	return b.kept.total+overflow(0)+c.Bytes <= 6*eighth || b.kept.leaves(8, c.Namespace, c.Bytes, 7*eighth-overflow(0))
}

func (b *Budget) ledgerOf(c Claim) *ledger {
	if c.InTurn {
		return &b.inTurn
	}
	return &b.kept
}

// Release ends an owner's reservation, if it has one.
func (b *Budget) Release(owner any) { b.Keep(owner, Claim{}) }

func (b *Budget) release(owner any) (bytes int) {
	r := b.reservations[owner]
	delete(b.reservations, owner)
	b.ledgerOf(r).add(r.Namespace, -r.Bytes)
	return r.Bytes
}

// Owners lists those that have a reservation.
func (b *Budget) Owners() []any {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Keys(b.reservations))
}
