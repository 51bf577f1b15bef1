package engine

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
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

// stream follows the metadata of one scope from now on, without listing what is there.
type stream struct {
	client  metadata.ResourceInterface
	changed func(*metav1.PartialObjectMetadata)
	works   func(broken error) // called when it has begun, and whenever it fails
}

func (s stream) follow(ctx context.Context) {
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

func (s stream) untilBroken(ctx context.Context) error {
	listCtx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	list, err := s.client.List(listCtx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	version := list.ResourceVersion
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
func (s stream) relay(w watch.Interface, version string) (string, error) {
	defer w.Stop()
	for event := range w.ResultChan() {
		object, ok := event.Object.(*metav1.PartialObjectMetadata)
		if !ok {
			return "", apierrors.FromObject(event.Object)
		}
		version = object.ResourceVersion
		if event.Type != watch.Bookmark {
			s.changed(object)
		}
	}
	return version, nil
}
