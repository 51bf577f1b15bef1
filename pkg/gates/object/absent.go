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
	switch found, err := gates.Get(ctx, reader, t.Object, &object); {
	case err != nil:
		return gates.Result{}, err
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
