package engine

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	firstRetry = 100 * time.Millisecond
	// Polls stand in for a broken watch, so one that is refused need not try again soon.
	lastRetryIfRefused = time.Minute
	lastRetry          = 5 * time.Second
	listTimeout        = 10 * time.Second
	shortestWatch      = time.Second
)

var errWatchEndedAtOnce = errors.New("the watch ended at once")

type metadataStream = stream[*metav1.PartialObjectMetadataList, *metav1.PartialObjectMetadata]

// stream follows one scope from now on, without listing what is there.
type stream[List metav1.ListInterface, Object metav1.Object] struct {
	client interface {
		List(context.Context, metav1.ListOptions) (List, error)
		Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
	}
	changed func(watch.EventType, Object)
	works   func(broken error) // called when it has begun, and whenever it fails
}

func (s stream[List, Object]) follow(ctx context.Context) {
	retry := firstRetry
	for {
		began := time.Now()
		err := s.untilBroken(ctx)
		if ctx.Err() != nil {
			return
		}
		s.works(err)
		if time.Since(began) > listTimeout+lastRetry {
			retry = firstRetry
		}
		select {
		case <-time.After(wait.Jitter(retry, 0.2)):
		case <-ctx.Done():
			return
		}
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err) {
			retry = min(4*retry, lastRetryIfRefused)
		} else {
			retry = min(2*retry, lastRetry)
		}
	}
}

func (s stream[List, Object]) untilBroken(ctx context.Context) error {
	listCtx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	list, err := s.client.List(listCtx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	version := list.GetResourceVersion()
	for first := true; ; first = false {
		began := time.Now()
		w, err := s.client.Watch(ctx, metav1.ListOptions{ResourceVersion: version, AllowWatchBookmarks: true})
		if err != nil {
			return err
		}
		if first {
			s.works(nil)
		}
		if version, err = s.relay(w, version); err != nil {
			return err
		}
		if time.Since(began) < shortestWatch {
			return errWatchEndedAtOnce
		}
	}
}

// relay passes events on until the watch ends, and returns the version to resume from.
func (s stream[List, Object]) relay(w watch.Interface, version string) (string, error) {
	defer w.Stop()
	for event := range w.ResultChan() {
		object, ok := event.Object.(Object)
		if !ok {
			return "", apierrors.FromObject(event.Object)
		}
		version = object.GetResourceVersion()
		if event.Type != watch.Bookmark {
			s.changed(event.Type, object)
		}
	}
	return version, nil
}
