package cluster

import (
	"net/http"
	"sync/atomic"
	"time"
)

// dated is the Date of a response, and when it came by our own clock.
type dated struct{ date, received time.Time }

// etagKey is the context key of a *string that is to receive a response's ETag.
type etagKey struct{}

// headerTransport notes the headers that client-go does not pass on.
type headerTransport struct {
	http.RoundTripper
	latest *atomic.Pointer[dated]
}

func (t headerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if err == nil {
		if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
			t.latest.Store(&dated{date, time.Now()})
		}
		if etag, wanted := request.Context().Value(etagKey{}).(*string); wanted {
			*etag = response.Header.Get("ETag")
		}
	}
	return response, err
}

// ServerTime is the API server's time, up to a second behind. Before the first response it is our own.
func (c *Cluster) ServerTime() time.Time {
	if latest := c.latest.Load(); latest != nil {
		return latest.date.Add(time.Since(latest.received))
	}
	return time.Now()
}
