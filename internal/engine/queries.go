package engine

import (
	"context"
	"fmt"
	"sync"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// Queries has each requirement's query, by the requirement's canonical spelling.
type Queries map[string]query.Query

// Bind is the one step from requirements to queries.
func Bind(list []requires.Requirement, bind func(requires.Requirement) (query.Query, error)) (Queries, error) {
	all := Queries{}
	for _, r := range list {
		q, err := bind(r)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.Redacted(), err)
		}
		all[r.String()] = q
	}
	return all, nil
}

// CheckOnce answers every query once, without an engine.
func (all Queries) CheckOnce(ctx context.Context, reader gates.Reader) map[string]gates.Result {
	results := make(map[string]gates.Result, len(all))
	var mu sync.Mutex
	var checks sync.WaitGroup
	for requirement, q := range all {
		checks.Go(func() {
			result := q.Check(ctx, reader)
			mu.Lock()
			defer mu.Unlock()
			results[requirement] = result
		})
	}
	checks.Wait()
	return results
}

// Item is the part of a result that is stored and shown.
func Item(requirement string, result gates.Result) verdict.Item {
	return verdict.Item{State: verdict.State(result.State), Requirement: requirement, Reason: result.Reason, Message: result.Message, Hint: result.Hint}
}
