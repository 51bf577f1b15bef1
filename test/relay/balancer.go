// Package relay has what stands between the parts of a control plane with several API servers: a load balancer in
// front of them, and a slow line to etcd behind one.
package relay

import (
	"context"
	"io"
	"net"
	"slices"
	"sync"
)

// Balancer passes each TCP connection to the next backend in turn, and to another if that one refuses.
type Balancer struct {
	mu       sync.Mutex
	backends []backend
	turn     int
}

type backend struct {
	address string
	inUse   context.Context
	remove  context.CancelFunc
}

// NewBalancer takes the backends as HOST:PORT.
func NewBalancer(ctx context.Context, addresses ...string) *Balancer {
	b := &Balancer{}
	for _, address := range addresses {
		inUse, remove := context.WithCancel(ctx)
		b.backends = append(b.backends, backend{address, inUse, remove})
	}
	return b
}

// Remove closes a backend's connections and sends it no more, as a failed health check does.
func (b *Balancer) Remove(address string) {
	for _, backend := range b.backends {
		if backend.address == address {
			backend.remove()
		}
	}
}

// Serve returns when the listener is closed.
func (b *Balancer) Serve(listener net.Listener) error {
	for {
		outside, err := listener.Accept()
		if err != nil {
			return err
		}
		go pass(outside, b.nextOrder())
	}
}

func (b *Balancer) nextOrder() []backend {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.turn = (b.turn + 1) % len(b.backends)
	return slices.Concat(b.backends[b.turn:], b.backends[:b.turn])
}

func pass(outside net.Conn, backends []backend) {
	defer outside.Close()
	for _, backend := range backends {
		inside, err := new(net.Dialer).DialContext(backend.inUse, "tcp", backend.address)
		if err != nil {
			continue
		}
		stop := context.AfterFunc(backend.inUse, func() { inside.Close() })
		go func() {
			_, _ = io.Copy(inside, outside)
			inside.Close()
		}()
		_, _ = io.Copy(outside, inside)
		stop()
		return
	}
}
