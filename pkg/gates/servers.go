package gates

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/reasons"
)

// Each API server authorizes, admits and serves discovery by its own copy of the objects, which it updates at its
// own pace. What one server says is therefore no proof of what a workload will meet on another.
const (
	// spreadDelay is the time that a server which cannot be asked is given to learn of a change.
	spreadDelay = 2 * time.Second
	// oldChange is the age from which every server is taken to know of a change, without being asked.
	oldChange = time.Minute

	// ReasonServerBehind says that not every API server is known to act on a change.
	ReasonServerBehind = reasons.APIServerBehind
)

// APIServers are a cluster's. The zero value stands for a cluster that has just one.
type APIServers struct {
	Each []APIServer
	// Incomplete says that there are others, or may be. Several of Each may then lead to the same one.
	Incomplete bool
}

// APIServer is a Reader whose requests all go to the same API server.
type APIServer interface {
	Reader
	// HasLoaded reports whether the server's copy of an object is at least as new as resourceVersion.
	HasLoaded(ctx context.Context, r Ref, resourceVersion string) (bool, error)
	// HasDropped reports whether the server has no copy of an object.
	HasDropped(ctx context.Context, r Ref) (bool, error)
}

// IsCopiedByServers reports whether API servers act on their own copies of the resource's objects.
func (r Resource) IsCopiedByServers() bool {
	return slices.Contains([]string{Roles.Group, CRDs.Group, APIServices.Group, MutatingWebhooks.Group}, r.Group)
}

// Question is for one API server. An error, or a result with no State, means that its answer is unknown.
type Question func(context.Context, APIServer) (Result, error)

// Change is something that one API server is known to act on.
type Change struct {
	// What names it in a message.
	What string
	// ID differs for a change that must be waited for anew.
	ID string
	// Age is how old it is at least.
	Age time.Duration
}

// AgeOf is how long ago, at least, the last of the objects was written. With none it is that of an old change.
func AgeOf(reader Reader, objects ...metav1.Object) time.Duration {
	age := oldChange
	for _, object := range objects {
		written := cmp.Or(LastWrite(object, nil), object.GetCreationTimestamp().Add(time.Second))
		age = min(age, Age(reader, written))
	}
	return age
}

// UnknownAge is for a change that leaves no record of its time, and so may have been made just before the wait began.
// A reader that checks only once cannot time it, and would never pass if it were taken to be new.
func UnknownAge(reader Reader) time.Duration {
	const key = "remembers"
	reader.LastSeen(key, "yes")
	if reader.LastSeen(key, "") == "" {
		return oldChange
	}
	return 0
}

// Known is a server's answer to a Question about the change.
func (c Change) Known(known bool) Result {
	if known {
		return Holds()
	}
	return Waits(ReasonServerBehind, "one of the API servers has yet to learn of %s", c.What).
		WithHint("It should catch up in a moment. If this lasts, see the API servers and their connections to etcd.")
}

// HasSpread holds once the servers that could not be asked have had their time.
func (c Change) HasSpread(reader Reader) Result {
	if reader.Lasted("spread "+c.ID, c.Age, spreadDelay) {
		return Holds()
	}
	return Waits(ReasonServerBehind, "%s is less than %s old, and not every API server can be asked whether it knows", c.What, spreadDelay).
		WithHint("This passes by itself.")
}

// OnEveryServer is Confirmed, but asks nothing about an old change.
func (c Change) OnEveryServer(ctx context.Context, reader Reader, questions ...Question) Result {
	if c.Age >= oldChange {
		return Holds()
	}
	return c.Confirmed(ctx, reader, questions...)
}

// Confirmed holds once each API server that can be asked confirms the change, and any others have had their time.
func (c Change) Confirmed(ctx context.Context, reader Reader, questions ...Question) Result {
	result, fromAll := AskEachServer(ctx, reader, func(ctx context.Context, server APIServer) (Result, error) {
		for _, question := range questions {
			if answer, err := question(ctx, server); err != nil || answer.State != Ready {
				return answer, err
			}
		}
		return Holds(), nil
	})
	if result.State != Ready || fromAll {
		return result
	}
	return c.HasSpread(reader)
}

// AskEachServer holds unless a server objects, and reports whether all have answered. With one server it asks nothing.
func AskEachServer(ctx context.Context, reader Reader, question Question) (_ Result, fromAll bool) {
	servers := reader.APIServers(ctx)
	answers := make([]Result, len(servers.Each))
	var asking sync.WaitGroup
	for i, server := range servers.Each {
		asking.Go(func() {
			if answer, err := question(ctx, server); err == nil {
				answers[i] = answer
			}
		})
	}
	asking.Wait()

	fromAll = !servers.Incomplete
	for _, answer := range answers {
		if answer.Blocks() {
			answer.State = Waiting        // what has failed on one server alone may yet come right
			return answer.Polled(), false // our watches are on one server, and tell nothing of the others
		}
		fromAll = fromAll && answer.State == Ready
	}
	return Holds(), fromAll
}

// LastChangeTo is the write that gave an object its content. A write that leaves the content alone is no new change,
// so an object that a controller rewrites without end holds nobody for ever.
func LastChangeTo(reader Reader, r Ref, object metav1.Object, content ...any) Change {
	digest := sha256.New()
	_ = json.NewEncoder(digest).Encode(content) // it was decoded from JSON
	return Change{What: "the last change to " + r.String(), ID: fmt.Sprintf("%s %x", object.GetUID(), digest.Sum(nil)[:8]), Age: AgeOf(reader, object)}
}

// IsLoaded asks for the first version of the object in which the change was seen.
func (c Change) IsLoaded(reader Reader, r Ref, object metav1.Object) Question {
	return func(ctx context.Context, server APIServer) (Result, error) {
		key := "version of " + r.String()
		version, seen := strings.CutPrefix(reader.LastSeen(key, ""), c.ID+" ")
		if !seen {
			version = object.GetResourceVersion()
			reader.LastSeen(key, c.ID+" "+version)
		}
		loaded, err := server.HasLoaded(ctx, r, version)
		return c.Known(loaded), err
	}
}

// LoadedEverywhere holds once every API server has the object with this content.
func LoadedEverywhere(ctx context.Context, reader Reader, r Ref, object metav1.Object, content ...any) Result {
	change := LastChangeTo(reader, r, object, content...)
	return change.OnEveryServer(ctx, reader, change.IsLoaded(reader, r, object))
}
