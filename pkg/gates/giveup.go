package gates

import (
	"cmp"

	"ready.io/readygate/pkg/requires"
)

// hopeless marks a blocker that will not mend itself. What that leads to is for on-failure= to say.
func hopeless(r Result) Result {
	r.hopeless = true
	return r
}

func (q Query) onFailure() string {
	if q.r.IsSet() && q.r.Name != requires.Every || q.r.Kind == requires.Manifest {
		return cmp.Or(q.r.OnFailure, "fail")
	}
	return cmp.Or(q.r.OnFailure, "wait")
}

func (q Query) giveUp(r Result) Result {
	switch {
	case !r.hopeless || r.State != Waiting:
	case q.onFailure() == "fail":
		r.State = Failed
	case q.onFailure() == "start":
		return Result{State: Ready, Notes: append(r.Notes, Note{Warning: true, Reason: r.Reason, Message: r.Message + ", which on-failure=start accepts."})}
	}
	r.hopeless = false // it is settled, and must not count again for a set
	return r
}
