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

func (r *recorder) ServerTime() time.Time { return r.engine.cluster.ServerTime() }

func (r *recorder) wakeWhenFactsHaveLasted() {
	if !r.facts.due.IsZero() {
		r.alarm = time.AfterFunc(time.Until(r.facts.due), func() { r.engine.wake([]*interest{{entry: r.entry}}) })
	}
}
