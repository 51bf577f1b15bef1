package engine

import (
	"cmp"
	"time"

	"ready.io/readygate/internal/engine/watch"
)

// firstSeen remembers, from one evaluation to the next, since when a check has seen each thing that it times.
type firstSeen struct {
	previous, current map[string]time.Time // by the key given to Lasted
	due               time.Time            // when the next one will have lasted long enough
}

func (f *firstSeen) lasted(key string, age, d time.Duration, now time.Time) bool {
	since := now.Add(-age)
	for _, known := range []map[string]time.Time{f.previous, f.current} {
		if earlier, ok := known[key]; ok && earlier.Before(since) {
			since = earlier
		}
	}
	if f.current == nil {
		f.current = map[string]time.Time{}
	}
	f.current[key] = since
	due := since.Add(d)
	if due.After(now) && (f.due.IsZero() || due.Before(f.due)) {
		f.due = due
	}
	return !due.After(now)
}

func (r *recorder) Lasted(key string, age, d time.Duration) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.firstSeen.lasted(key, age, d, time.Now())
}

func (r *recorder) LastSeen(key, value string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lastSeen == nil {
		r.lastSeen = map[string]string{}
	}
	r.lastSeen[key] = cmp.Or(value, r.lastSeen[key])
	return r.lastSeen[key]
}

func (r *recorder) ServerTime() time.Time { return r.engine.cluster.ServerTime() }

func (r *recorder) wakeWhenDue() {
	if !r.firstSeen.due.IsZero() {
		r.timer = time.AfterFunc(time.Until(r.firstSeen.due), func() { r.engine.wake([]*watch.Interest{{Query: r.entry}}) })
	}
}
