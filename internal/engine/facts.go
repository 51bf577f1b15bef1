package engine

import "time"

// facts times what an entry's evaluations keep seeing.
type facts struct {
	before, now map[string]time.Time // since when each has been so, by the last evaluation and by this one
	due         time.Time            // when the first one that is too young will have lasted
}

func (f *facts) lasted(fact string, age, d time.Duration, now time.Time) bool {
	since := now.Add(-age)
	for _, known := range []map[string]time.Time{f.before, f.now} {
		if earlier, ok := known[fact]; ok && earlier.Before(since) {
			since = earlier
		}
	}
	if f.now == nil {
		f.now = map[string]time.Time{}
	}
	f.now[fact] = since
	due := since.Add(d)
	if due.After(now) && (f.due.IsZero() || due.Before(f.due)) {
		f.due = due
	}
	return !due.After(now)
}

func (r *recorder) Lasted(fact string, age, d time.Duration) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.facts.lasted(fact, age, d, time.Now())
}

func (r *recorder) ServerTime() time.Time {
	if clock, ok := r.entry.engine.cluster.(interface{ ServerTime() time.Time }); ok {
		return clock.ServerTime()
	}
	return time.Now()
}
