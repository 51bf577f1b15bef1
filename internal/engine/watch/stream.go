package watch

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

const (
	minRetryDelay = 100 * time.Millisecond
	maxRetryDelay = 5 * time.Second
	// Polls stand in for a broken watch, so one that is refused need not try again soon.
	maxRefusedDelay = time.Minute
	listTimeout     = 10 * time.Second
	shortestWatch   = time.Second
)

type metadataStream = stream[*metav1.PartialObjectMetadataList, *metav1.PartialObjectMetadata]

// stream watches one scope from now on, without listing what is there.
type stream[List metav1.ListInterface, Object metav1.Object] struct {
	client interface {
		List(context.Context, metav1.ListOptions) (List, error)
		Watch(context.Context, metav1.ListOptions) (apiwatch.Interface, error)
	}
	onEvent func(apiwatch.EventType, Object)
	// onStart is called whenever the watch starts afresh. Any earlier change may have been missed.
	onStart func()
	// onError, if set, is called whenever the watch breaks or cannot start.
	onError func(error)
}

func (s stream[List, Object]) run(ctx context.Context) {
	delay := minRetryDelay
	for {
		began := time.Now()
		err := s.untilBroken(ctx)
		if ctx.Err() != nil {
			return
		}
		if s.onError != nil {
			s.onError(err)
		}
		if time.Since(began) > listTimeout+maxRetryDelay {
			delay = minRetryDelay
		}
		select {
		case <-time.After(wait.Jitter(delay, 0.2)):
		case <-ctx.Done():
			return
		}
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err) {
			delay = min(4*delay, maxRefusedDelay)
		} else {
			delay = min(2*delay, maxRetryDelay)
		}
	}
}

// untilBroken has a RetryWatcher resume each watch that the server ends normally.
func (s stream[List, Object]) untilBroken(ctx context.Context) error {
	listCtx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	list, err := s.client.List(listCtx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	started := sync.OnceFunc(s.onStart)
	open := func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
		events := make(chan apiwatch.Event)
		go func() {
			defer close(events)
			// RetryWatcher would log most errors and retry for ever, and the caller must know of them to poll instead.
			if err := s.relay(ctx, options, started, events); err != nil {
				fail(err)
			}
		}()
		return apiwatch.NewProxyWatcher(events), nil
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(), &cache.ListWatch{WatchFuncWithContext: open})
	if err != nil { // the list has no resource version, as with some extension APIs
		return apierrors.NewMethodNotSupported(schema.GroupResource{}, "watch")
	}
	for event := range watcher.ResultChan() {
		if object, ok := event.Object.(Object); ok {
			s.onEvent(event.Type, object)
		}
	}
	return cmp.Or(context.Cause(ctx), errors.New("the watch was stopped"))
}

// relay passes on the events of one watch request. It returns nil if the watch ended normally.
func (s stream[List, Object]) relay(ctx context.Context, options metav1.ListOptions, started func(), events chan<- apiwatch.Event) error {
	began := time.Now()
	watcher, err := s.client.Watch(ctx, options)
	if err != nil {
		return err
	}
	defer watcher.Stop()
	started()
	for event := range watcher.ResultChan() {
		if _, ok := event.Object.(Object); !ok {
			return apierrors.FromObject(event.Object)
		}
		select {
		case events <- event:
		case <-ctx.Done():
		}
	}
	if time.Since(began) < shortestWatch {
		return errors.New("the watch ended at once")
	}
	return nil
}
