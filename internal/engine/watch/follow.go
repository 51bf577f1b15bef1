package watch

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiwatch "k8s.io/apimachinery/pkg/watch"
)

// Source is a client of one resource.
type Source[List any] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (apiwatch.Interface, error)
}

// Follow watches a source until ctx ends, and stores nothing. It calls onStart whenever changes may have been missed,
// and onError whenever the watch breaks or cannot start.
func Follow[List metav1.ListInterface, Object metav1.Object](
	ctx context.Context, source Source[List], onEvent func(apiwatch.EventType, Object), onStart func(), onError func(error),
) {
	stream[List, Object]{client: source, onEvent: onEvent, onStart: onStart, onError: onError}.run(ctx)
}
