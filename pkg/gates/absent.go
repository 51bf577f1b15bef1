package gates

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/sanitize"
)

func (c *check) absent(ctx context.Context) (Result, error) {
	var object metav1.PartialObjectMetadata
	switch found, err := c.get(ctx, c.target, &object); {
	case err != nil:
		return Result{}, err
	case !found:
		return ready(), nil
	case object.DeletionTimestamp == nil:
		return waiting(reasonStillExists, "%s exists", c.target).withHint("Nothing has asked to delete it yet."), nil
	case len(object.Finalizers) == 0:
		return waiting(reasonStillTerminating, "%s is being deleted", c.target).
			withHint("If it lingers, see: %s", c.target.kubectl("describe")), nil
	}
	return waiting(reasonStillTerminating, "%s is being deleted, and is held by finalizer %s", c.target, quote(sanitize.FirstFew(object.Finalizers, ", "))).
		withHint("Check that the finalizer's controller runs."), nil
}
