package watch

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
)

// SelectedEvents narrows only the watch. The list before it is for a resource version, and with a selector it would read every Event.
type SelectedEvents struct {
	coreclient.EventInterface
	FieldSelector string
}

// Watch sends only the Events that the selector matches.
func (e SelectedEvents) Watch(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
	options.FieldSelector = e.FieldSelector
	return e.EventInterface.Watch(ctx, options)
}
