package admission

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"ready.io/readygate/internal/budget"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

const (
	// recovery is how long a hook that was seen down must have worked. It was called for a pod before we are.
	recovery = 2 * time.Second
	// A hook that is down is probed until it has recovered, so that the next pod need not be refused to find out.
	probePeriod = time.Second
	probeFor    = 20 * time.Minute
	maxOutages  = 32
	// checkLimit leaves time to say why, before the API server gives up on us.
	checkLimit = 5 * time.Second
)

// outages has the hooks that are down, or have only just recovered, by the key of their query.
type outages struct {
	mu   sync.Mutex
	down map[part.Key]*time.Time // when each last failed
}

// reviewMutations refuses a pod that may have missed a hook with on-missed=refuse. It is a validating hook,
// since only then have all the mutating ones had their turn.
func (u *outages) reviewMutations(ctx context.Context, request admission.Request, o Options) admission.Response {
	var pod metav1.PartialObjectMetadata
	if !createsPod(request) || utiljson.Unmarshal(request.Object.Raw, &pod) != nil {
		return allow()
	}
	spec, _ := requires.FromAnnotations(pod.Annotations) // the pod hook has judged them
	ctx, cancel := context.WithTimeout(ctx, checkLimit)
	defer cancel()
	for _, r := range spec.Requirements {
		if !r.Webhook.RefuseIfMissed {
			continue
		}
		hook := query.Bind(r, query.Waiter{Namespace: request.Namespace, Pod: "any"}, o.Policy)
		result := hook.Check(ctx, o.Cluster)
		switch {
		case result.State != gates.Ready:
			// One that is not registered will show when it was. A check that was cancelled says nothing of the hook.
			if result.Reason != reasons.NotFound && !errors.Is(ctx.Err(), context.Canceled) {
				u.follow(budget.Exempt(ctx), hook, o.Cluster)
			}
			return deny(fmt.Sprintf("%s: the pod could miss its mutation, so try again when it works: %s [%s] %s", r, result.Message, result.Reason, result.Hint))
		case u.recovering(hook):
			return deny(fmt.Sprintf("%s: it has only just begun to work, so the pod may have missed its mutation; try again in %s", r, recovery))
		}
	}
	return allow()
}

func (u *outages) recovering(hook query.Query) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	failed := u.down[hook.Key]
	return failed != nil && time.Since(*failed) < recovery
}

func (u *outages) follow(ctx context.Context, hook query.Query, cluster gates.Reader) {
	key, failed := hook.Key, time.Now()
	u.mu.Lock()
	defer u.mu.Unlock()
	if known := u.down[key]; known != nil {
		*known = failed
		return
	}
	if len(u.down) == maxOutages {
		return
	}
	u.down[key] = &failed
	go func() {
		for end, over := time.Now().Add(probeFor), false; !over; {
			time.Sleep(probePeriod)
			result := hook.Check(ctx, cluster)
			u.mu.Lock()
			if result.State != gates.Ready {
				failed = time.Now()
			}
			over = time.Since(failed) >= recovery || result.Reason == reasons.NotFound || time.Now().After(end)
			if over {
				delete(u.down, key)
			}
			u.mu.Unlock()
		}
	}()
}
