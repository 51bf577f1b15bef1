package tenancy

import (
	"context"
	"net"

	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/pkg/gates"
)

// OnBehalfOfPods returns the part with every read in its tree narrowed to what the injector may do for a pod.
func OnBehalfOfPods(p part.Part) part.Part {
	step := p.Step
	p.Key = part.KeyOf("for pods", p.Key)
	p.Step = func(ctx context.Context, reader gates.Reader) (gates.Result, []part.Part) {
		own, further := step(ctx, podsReader{reader})
		for i := range further {
			further[i] = OnBehalfOfPods(further[i])
		}
		return own, further
	}
	return p
}

type podsReader struct{ gates.Reader }

// List finds no Events of a live object, since the injector would be woken by those that it writes itself.
func (r podsReader) List(ctx context.Context, o gates.Objects, each func([]byte) error) error {
	if o.About != "" {
		return nil
	}
	return r.Reader.List(ctx, o, each)
}

func (podsReader) LastLogLine(context.Context, gates.ContainerLog) string { return "" }

// isAPIServersLoopback is true of a webhook's loopback address, which means the API server's machine and not the injector's.
func isAPIServersLoopback(to gates.Endpoint, serverName string) bool {
	host, _, _ := net.SplitHostPort(to.Address)
	return host == serverName && netcheck.IsLoopback(host)
}

func (r podsReader) Handshake(ctx context.Context, to gates.Endpoint, serverName string, ca []byte) error {
	if isAPIServersLoopback(to, serverName) {
		return gates.ErrNoRoute
	}
	return r.Reader.Handshake(ctx, to, serverName, ca)
}

func (r podsReader) FirstNotFound(ctx context.Context, to gates.Endpoint, serverName string, ca []byte, requests []gates.HookRequest) int {
	if isAPIServersLoopback(to, serverName) {
		return -1
	}
	return r.Reader.FirstNotFound(ctx, to, serverName, ca, requests)
}
