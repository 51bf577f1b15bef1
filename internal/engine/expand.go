package engine

import (
	"context"
	"fmt"
	"sync"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// Queries has the queries that each requirement stands for, by the requirement's canonical spelling.
// A requirement holds when all of its own do.
type Queries map[string][]Query

// Expand is the one step from requirements to queries. A requirement for which bind returns none is left out.
func Expand(list []requires.Requirement, bind func(requires.Requirement) ([]Query, error)) (Queries, error) {
	all := Queries{}
	for _, r := range list {
		queries, err := bind(r)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.Redacted(), err)
		}
		if len(queries) > 0 {
			all[r.String()] = queries
		}
	}
	return all, nil
}

// flatten lists the queries, and beside each the requirement that it is a part of.
func (all Queries) flatten() (queries []Query, requirements []string) {
	for requirement, parts := range all {
		for _, q := range parts {
			queries, requirements = append(queries, q), append(requirements, requirement)
		}
	}
	return queries, requirements
}

// byRequirement joins the results of flattened queries.
func byRequirement(requirements []string, results []gates.Result) map[string]gates.Result {
	joined := make(map[string]gates.Result, len(results))
	for first := 0; first < len(results); {
		end := first + 1
		for end < len(results) && requirements[end] == requirements[first] {
			end++
		}
		joined[requirements[first]], first = gates.AllOf(results[first:end]...), end
	}
	return joined
}

// CheckOnce answers every query once, without an engine.
func (all Queries) CheckOnce(ctx context.Context, cluster gates.Cluster) map[string]gates.Result {
	queries, requirements := all.flatten()
	results := make([]gates.Result, len(queries))
	var checks sync.WaitGroup
	for i, q := range queries {
		checks.Go(func() { results[i] = q.Check(ctx, cluster) })
	}
	checks.Wait()
	return byRequirement(requirements, results)
}

// Item is the part of a result that is stored and shown.
func Item(r requires.Requirement, result gates.Result) verdict.Item {
	return verdict.Item{State: verdict.State(result.State), Requirement: r.Redacted(), Reason: result.Reason, Message: result.Message, Hint: result.Hint}
}
