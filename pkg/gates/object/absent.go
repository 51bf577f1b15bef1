package object

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/gates"
)

// Absent serves absent:.
func Absent(ctx context.Context, reader gates.Reader, t gates.Target) (gates.Result, error) {
	var object metav1.PartialObjectMetadata
	found, err := gates.Get(ctx, reader, t.Object, &object)
	switch {
	case err != nil:
		return gates.Result{}, err
	case !found && t.Object.Resource.IsCopiedByServers():
		return droppedEverywhere(ctx, reader, t.Object), nil
	case !found:
		return gates.Holds(), nil
	case object.DeletionTimestamp == nil:
		return gates.Waits(reasons.StillExists, "%s exists", t.Object).WithHint("This requirement waits for the object to be gone, and nothing has deleted it yet."), nil
	case len(object.Finalizers) == 0:
		return gates.Waits(reasons.StillTerminating, "%s is being deleted", t.Object).
			WithHint("If it lingers, see: %s", t.Object.Describe()), nil
	}
	return gates.Waits(reasons.StillTerminating, "%s is being deleted, and is held by finalizer %s", t.Object, gates.Quote(sanitize.FirstFew(object.Finalizers, ", "))).
		WithHint("Check that the finalizer's controller runs."), nil
}

// droppedEverywhere matters most for a webhook configuration: a server that still has it calls a hook that may be gone.
func droppedEverywhere(ctx context.Context, reader gates.Reader, r gates.Ref) gates.Result {
	change := gates.Change{What: "the deletion of " + r.String(), ID: r.String(), Age: gates.UnknownAge(reader)}
	return change.Confirmed(ctx, reader, func(ctx context.Context, server gates.APIServer) (gates.Result, error) {
		dropped, err := server.HasDropped(ctx, r)
		return change.Known(dropped), err
	})
}
