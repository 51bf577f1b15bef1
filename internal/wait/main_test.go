package wait

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/requires"
	"ready.io/readygate/test/apiserver"
)

const (
	patience = time.Minute
	tick     = 10 * time.Millisecond
)

var server *apiserver.Server

func TestMain(m *testing.M) {
	apiserver.Main(&server, m.Run)
}

// fixture is a namespace. In its manifests, $NS stands for the namespace's name.
type fixture struct {
	t         *testing.T
	namespace string
	cfg       *rest.Config
	server    *apiserver.Server
}

func newFixture(t *testing.T) fixture { return fixture{t, server.Namespace(t), server.Config, server} }

func (f fixture) expand(manifest string) string {
	return strings.ReplaceAll(manifest, "$NS", f.namespace)
}

func (f fixture) create(manifest string) *unstructured.Unstructured {
	f.t.Helper()
	return f.server.Create(f.t, f.namespace, manifest)
}

// running is a wait for one requirement.
type running struct {
	t     *testing.T
	items chan verdict.Item
	done  chan error
}

func (f fixture) start(requirement, stdin string) running {
	list, err := requires.ParseArgs([]string{f.expand(requirement)})
	require.NoError(f.t, err)
	r := running{f.t, make(chan verdict.Item, 1000), make(chan error, 1)}
	ctx, cancel := context.WithTimeout(f.t.Context(), patience)
	go func() {
		defer cancel()
		defer close(r.items)
		_, err := Until(ctx, f.cfg, list, Options{
			Namespace: f.namespace,
			Stdin:     strings.NewReader(f.expand(stdin)),
			Progress:  func(report Report) { r.items <- report.Items[0] },
		})
		r.done <- err
	}()
	return r
}

// heldBy waits until the requirement is blocked, in words that include text.
func (r running) heldBy(text string) verdict.Item {
	r.t.Helper()
	var last verdict.Item
	for last = range r.items {
		if last.State != verdict.Ready && strings.Contains(verdict.Lines([]verdict.Item{last}), text) {
			return last
		}
	}
	require.Failf(r.t, "never held by "+text, "ended with %v at %+v", <-r.done, last)
	return last
}

func (r running) passes() {
	r.t.Helper()
	var last verdict.Item
	for item := range r.items {
		last = item
	}
	assert.NoError(r.t, <-r.done, "at %+v", last)
}
