package drivers

import (
	"context"
	"slices"
	"sync"
	"time"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/netcheck"
)

const (
	// maxSessionAge bounds how long an old login vouches for a new one.
	maxSessionAge = 2 * time.Minute
	closeTimeout  = time.Second
)

// awaitsData has the reasons for which the server is right and its contents are not. After any other, the
// next attempt connects again, since the address may by then lead to another server.
var awaitsData = []string{reasons.QueryFalse, reasons.QueryFailed, reasons.DatabaseNotFound, reasons.TopicNotFound, reasons.NoLeader}

// hosts is what one checker remembers between its attempts.
type hosts struct {
	mu  sync.Mutex
	all map[hostKey]*host
}

type hostKey struct {
	address string
	// followed is true for a primary that another host has named.
	followed bool
}

// host is one server's session, and what earlier attempts have learnt of it.
type host struct {
	hostKey
	// turn is held by an attempt, which may outlast its round. It guards the fields below.
	turn     chan struct{}
	identity string
	session  *session
	backoff  netcheck.Backoff
	learnt   learnt
}

// learnt has the answers that cost a refused login, and so are asked for once.
type learnt struct {
	isPostgresItself bool
	hasTrustedTLS    bool
	// wantsCredentials is the blocker of a check that has none, and has been refused.
	wantsCredentials *verdict.Item
}

// check asks one host, and then the primary that it names, if any.
func (all *hosts) check(ctx context.Context, t *target, address string) *verdict.Item {
	primary, b := all.get(hostKey{address: address}).check(ctx, t)
	if b == nil && primary != "" {
		_, b = all.get(hostKey{address: primary, followed: true}).check(ctx, t)
	}
	return b
}

func (all *hosts) get(key hostKey) *host {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.all[key] == nil {
		all.all[key] = &host{hostKey: key, turn: make(chan struct{}, 1)}
	}
	return all.all[key]
}

// Close ends each session. One whose attempt still hangs ends with that attempt, after Close has returned.
func (all *hosts) Close() error {
	all.mu.Lock()
	defer all.mu.Unlock()
	closed := make(chan struct{}, len(all.all))
	for _, h := range all.all {
		go func() {
			h.turn <- struct{}{}
			h.closeSession()
			<-h.turn
			closed <- struct{}{}
		}()
	}
	overdue := time.After(closeTimeout)
	for range all.all {
		select {
		case <-closed:
		case <-overdue:
			return context.DeadlineExceeded
		}
	}
	return nil
}

func (h *host) check(ctx context.Context, t *target) (primary string, b *verdict.Item) {
	select {
	case h.turn <- struct{}{}:
		defer func() { <-h.turn }()
	case <-ctx.Done():
		return "", netcheck.ConnectionBlocker(t.network.Name(h.address), ctx.Err())
	}
	now := t.network.Now()
	if h.identity != t.identity {
		h.closeSession()
		h.identity, h.learnt = t.identity, learnt{}
	}
	if h.learnt.wantsCredentials != nil {
		return "", new(*h.learnt.wantsCredentials)
	}
	if refusal := h.backoff.Pending(t.identity, now); refusal != nil {
		return "", refusal
	}
	if h.session != nil && now.Sub(h.session.opened) > maxSessionAge {
		h.closeSession()
	}

	if kept := h.session; kept != nil {
		b = h.ask(ctx)
		// If only the kept session is broken, as after the server's restart, a new one tells more.
		if h.session != nil || kept.refused || ctx.Err() != nil {
			return kept.primary, b
		}
	}
	fresh := newSession(ctx, t, h)
	h.session = fresh
	b = h.ask(ctx)
	return fresh.primary, b
}

// ask makes an attempt on h.session, and then keeps or closes it.
func (h *host) ask(ctx context.Context) *verdict.Item {
	s := h.session
	b := s.attempt(ctx)
	switch {
	case b != nil && s.refused && s.anonymous() && b.Reason == reasons.LoginRefused:
		h.learnt.wantsCredentials = new(*b)
	case b != nil && s.refused:
		b.Hint += " " + netcheck.BackoffHint
		h.backoff.Refused(s.identity, s.network.Now(), *b)
	case b == nil:
		h.backoff = netcheck.Backoff{}
	}
	if s.client == nil || s.life.Err() != nil || b != nil && !slices.Contains(awaitsData, b.Reason) {
		h.closeSession()
	}
	return b
}

func (h *host) closeSession() {
	if h.session != nil {
		h.session.close()
		h.session = nil
	}
}
