package retry

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"

	"ready.io/readygate/internal/engine/watch"
	"ready.io/readygate/internal/failedcreate"
)

const listRetry = 5 * time.Second

func (w *Waker) followEvents(ctx context.Context) {
	note := func(event *corev1.Event) {
		if failure, ok := failedcreate.Of(event); ok {
			w.note(failure)
		}
	}
	list := func(ctx context.Context) (done bool, _ error) {
		err := w.live.EachEvent(ctx, metav1.NamespaceAll, failedcreate.Selector, note)
		if err != nil && ctx.Err() == nil {
			w.Log.Error(err, "Cannot list Events; will try again")
		}
		return err == nil, nil
	}
	watch.Follow(ctx, watch.Source[*corev1.EventList](watch.SelectedEvents{EventInterface: w.events, FieldSelector: failedcreate.Selector}),
		func(how apiwatch.EventType, event *corev1.Event) {
			if how != apiwatch.Deleted {
				note(event)
			}
		},
		func() { _ = wait.PollUntilContextCancel(ctx, listRetry, true, list) }, nil)
}
