// Package part is the unit of work that waiters share. A query is a tree of parts, and the engine keeps each
// distinct part's result current, however many trees have it.
package part

import (
	"context"
	"crypto/sha256"
	"fmt"

	"golang.org/x/sync/errgroup"

	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/kinds"
	"ready.io/readygate/pkg/requires"
)

const parallelParts = 16

// Part answers what is particular to it, and may leave the rest to further parts.
type Part struct {
	// Key is equal for parts that always have the same result.
	Key Key
	// Kind is that of the requirement, if it is checked through the API server.
	Kind requires.Kind
	// Step reads the cluster. One that looks anywhere else sets Result.Transient, and is then polled.
	Step func(context.Context, gates.Reader) (own gates.Result, further []Part)
	// Join puts the results together if there are further parts. It reads nothing. A result that is not known yet has no State.
	Join func(own gates.Result, further []gates.Result) gates.Result
}

// Key is a digest, since what identifies a part can be as large as a manifest.
type Key [sha256.Size]byte

// KeyOf digests values that hold no pointer.
func KeyOf(values ...any) Key {
	digest := sha256.New()
	for _, value := range values {
		_, _ = fmt.Fprintf(digest, "%#v\n", value)
	}
	return Key(digest.Sum(nil))
}

// Leaf returns a part that has no further ones.
func Leaf(key Key, kind requires.Kind, step func(context.Context, gates.Reader) gates.Result) Part {
	return Part{Key: key, Kind: kind, Step: func(ctx context.Context, reader gates.Reader) (gates.Result, []Part) {
		return step(ctx, reader), nil
	}}
}

// Check returns the part that checks one object.
func Check(t gates.Target) Part {
	return Leaf(KeyOf("check", t), t.Kind, func(ctx context.Context, reader gates.Reader) gates.Result {
		return gates.OrExplain(kinds.CheckFor(ctx, reader, t)(ctx, reader, t))
	})
}

// Constant returns a part that reads nothing. Its result must be a single blocker, or none.
func Constant(result gates.Result) Part {
	return Leaf(KeyOf("constant", result.Reason, result.Message, result.Hint), "", func(context.Context, gates.Reader) gates.Result { return result })
}

// Evaluate answers a part once, with no engine.
func (p Part) Evaluate(ctx context.Context, reader gates.Reader) gates.Result {
	own, further := p.Step(ctx, reader)
	if len(further) == 0 {
		return own
	}
	results := make([]gates.Result, len(further))
	var group errgroup.Group
	group.SetLimit(parallelParts)
	for i, next := range further {
		group.Go(func() error {
			results[i] = next.Evaluate(ctx, reader)
			return nil
		})
	}
	_ = group.Wait()
	return p.Join(own, results)
}
