package lagging

import (
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

var rounds = flag.Int("rounds", 1, "how many times each race is run")

// The client tries once, on the lagging server, as soon as the wait has ended. The control does not wait.
func TestAClientThatTriesOnceSucceedsOnTheLaggingServer(t *testing.T) {
	second.Etcd.SetLag(time.Second)
	t.Cleanup(func() { second.Etcd.SetLag(0) })
	addresses := map[string]func(*testing.T) *rest.Config{
		"each server is found": func(t *testing.T) *rest.Config {
			cfg, _ := balanced(t, first.Config)
			return cfg
		},
		"the lagging one cannot be asked": func(*testing.T) *rest.Config { return first.Config },
	}
	for address, config := range addresses {
		for _, name := range []string{"a binding", "a CRD"} {
			for round := range *rounds {
				t.Run(address+"/"+name, func(t *testing.T) {
					t.Parallel()
					namespace := first.Namespace(t)
					d := dependencies[name](t, namespace)
					changed := time.Now()
					d.change()
					control := d.use()
					if time.Since(changed) < time.Second { // a busy machine may have waited by accident
						require.Error(t, control)
						t.Log("the control failed")
					}
					// The first two are the ways to wait for a permission, and the others only for its parts.
					until(t, config(t), namespace, d.requirements[round%min(2, len(d.requirements))], func(string) {})
					assert.NoError(t, d.use())
				})
			}
		}
	}
}
