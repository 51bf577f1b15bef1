package cluster

import (
	"context"
	"net"
	"time"
)

const (
	// deadPeer is how long the other machine may leave packets unacknowledged. Its kernel acknowledges them however
	// busy the API server is. client-go alone would take 45 s to give up on a machine that has lost power.
	deadPeer = 4 * time.Second

	dialTimeout = 30 * time.Second
	dialStagger = 200 * time.Millisecond
	maxDials    = 12
)

// DialAPIServer is a rest.Config's Dial that soon gets past an API server whose machine is lost. Such a server stays
// behind the kubernetes Service for a while, and a connection that was sent to it is never sent elsewhere. So while
// one attempt has no answer it begins others, and takes the first that ends.
func DialAPIServer(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := &net.Dialer{
		Timeout:         dialTimeout,
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: deadPeer / 2, Interval: deadPeer / 4, Count: 2},
		Control:         limitUnacknowledged,
	}
	return firstToEnd(ctx, func(ctx context.Context) (net.Conn, error) { return dialer.DialContext(ctx, network, address) })
}

func firstToEnd(ctx context.Context, dial func(context.Context) (net.Conn, error)) (net.Conn, error) {
	type attempt struct {
		conn net.Conn
		err  error
	}
	attempts, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan attempt)
	for begun := 1; ; begun++ {
		go func() {
			conn, err := dial(attempts)
			select {
			case ended <- attempt{conn, err}:
			case <-attempts.Done():
				if err == nil {
					_ = conn.Close()
				}
			}
		}()
		var next <-chan time.Time
		if begun < maxDials {
			next = time.After(dialStagger)
		}
		select {
		case first := <-ended:
			return first.conn, first.err
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-next:
		}
	}
}
