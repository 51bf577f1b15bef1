package cluster

import (
	"context"
	"io"

	"ready.io/readygate/internal/budget"
)

// maxBuffered is how much of one response HTTP/2 takes in ahead of its reader.
const maxBuffered = 4 << 20

// chargedBody charges the budget for a response as it arrives, since few state their length.
type chargedBody struct {
	io.Reader
	charge  func(bytes int) error
	charged int
}

// charging lets read have a response, and refunds it afterwards.
func charging(ctx context.Context, response io.Reader, read func(io.Reader) error) error {
	body := &chargedBody{Reader: response, charge: func(bytes int) error { return budget.Charge(ctx, bytes) }}
	defer func() { budget.Refund(ctx, body.charged) }()
	return read(body)
}

func (b *chargedBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	more := min(n, maxBuffered-b.charged)
	b.charged += more
	if refused := b.charge(more); refused != nil {
		return 0, refused
	}
	return n, err
}
