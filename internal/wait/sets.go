package wait

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ready.io/readygate/internal/manifest"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/internal/query/set"
	"ready.io/readygate/pkg/gates/kinds"
	"ready.io/readygate/pkg/requires"
)

// ParseTests reads rules for the objects of a set, each as KIND[.GROUP] and a test of object:.
func ParseTests(texts []string) (tests []requires.Requirement, _ error) {
	for _, text := range texts {
		kind, test, _ := strings.Cut(strings.TrimSpace(text), " ")
		parsed, err := requires.ParseArgs([]string{"object:" + kind + "/x", strings.TrimSpace(test)})
		if cause, ok := errors.AsType[*requires.Error](err); ok {
			_, message, _ := strings.Cut(cause.Message, ": ") // the number of the argument is ours
			err = errors.New(message)
		} else if len(parsed) != 1 || !parsed[0].Test.IsSet() {
			err = errors.New("write KIND[.GROUP], a space, and condition=TYPE, cel=EXPRESSION or exists=true")
		} else {
			err = kinds.Validate(parsed[0])
		}
		if err != nil {
			return nil, fmt.Errorf("the test %q: %w", text, err)
		}
		tests = append(tests, parsed[0])
	}
	return tests, nil
}

// Manifests has the objects of each manifest: requirement of a wait, by its canonical spelling.
type Manifests map[string][]manifest.Object

// ReadManifests is for a caller who needs the objects before the wait. An error is the context's or an *InputError.
func ReadManifests(ctx context.Context, list []requires.Requirement, o Options) (Manifests, error) {
	var all Manifests
	read := make(chan error, 1)
	go func() {
		var err error
		all, err = readManifests(ctx, list, o)
		read <- err
	}()
	select {
	case <-ctx.Done(): // a file may be a pipe that never ends
		return nil, fmt.Errorf("the input has not ended: %w", ctx.Err())
	case err := <-read:
		if err != nil {
			return nil, &InputError{err}
		}
		return all, nil
	}
}

func readManifests(ctx context.Context, list []requires.Requirement, o Options) (Manifests, error) {
	if o.Manifests != nil {
		return o.Manifests, nil
	}
	if len(o.Tests) > 0 && !slices.ContainsFunc(list, takesTests) {
		return nil, errors.New("a test is for the objects of a manifest or a Helm release, and there is none; add -f, -k or helm:, or write object:RESOURCE/* with the test")
	}
	all, fromStdin := Manifests{}, 0
	for _, r := range list {
		if r.Name == manifest.Stdin {
			fromStdin++
			if fromStdin > 1 {
				return nil, errors.New("standard input can be read only once; save it to a file")
			}
		}
		if r.Kind != requires.Manifest {
			continue
		}
		objects, err := manifest.Source{Path: r.Name, Recursive: r.Manifest.Recursive, Kustomize: r.Manifest.Kustomize}.Objects(ctx, o.Stdin)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.Redacted(), err)
		}
		all[r.String()] = objects
	}
	return all, nil
}

func takesTests(r requires.Requirement) bool {
	return r.Kind == requires.Manifest || r.Kind == requires.Helm
}

// query binds a requirement that is checked through the API server.
func (m Manifests) query(r requires.Requirement, caller query.Waiter, o Options) query.Query {
	input := set.Input{Objects: jsonOf(m[r.String()]), Tests: o.Tests}
	for _, other := range slices.Sorted(maps.Keys(m)) {
		if other != r.String() {
			input.Others = append(input.Others, jsonOf(m[other])...)
		}
	}
	r.OnFailure = cmp.Or(r.OnFailure, o.OnFailure)
	return query.BindSet(r, caller, query.Policy{RouteDelay: o.RouteDelay}, input)
}

func jsonOf(objects []manifest.Object) (texts [][]byte) {
	for _, object := range objects {
		texts = append(texts, object.JSON)
	}
	return texts
}
