package tenancy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/kinds"
	"ready.io/readygate/pkg/gates/rbac"
	"ready.io/readygate/pkg/requires"
)

func TestOfAPublicNamespaceAPodIsToldOnlyTheReason(t *testing.T) {
	pod := Asker{Account: rbac.Account{Namespace: "shop", Name: "web"}, Rules: Rules{AllowCrossNamespace: true}}
	private := gates.Deployments.Ref("private", "private")
	blocker := gates.Blocker{
		Public: true, Message: "private", Hint: "private", Object: private, Code: "Private", Detail: "private", DetailedHint: "private", NearMiss: "private",
		Cause: &gates.Cause{Object: private, Message: "private", Hint: "private", Detail: "private"},
	}
	for _, requirement := range []string{"helm:data/x", "namespace:data", "deployment:data/x", "job:* in=data"} {
		parsed, err := requires.Parse(requirement)
		require.NoError(t, err)
		for reason, denied := range map[string]*gates.Permission{"NotFound": nil, reasons.CrossNamespaceNotAllowed: nil, "Forbidden": new(private.Permission("get"))} {
			blocker.Reason, blocker.Denied = reason, denied
			told := pod.Tell(kinds.TargetOf(parsed[0], "shop", gates.Settings{}), blocker)
			assert.Equal(t, gates.Blocker{Reason: reason, Message: told.Message, Hint: told.Hint}, told)
			assert.NotContains(t, strings.ToLower(told.Message+told.Hint), "private")
			if reason == "NotFound" {
				assert.Contains(t, told.Hint, requirement)
			}
		}
	}
}

func TestWhoIsToldWhat(t *testing.T) {
	const (
		public     = "message Code hint"
		neighbours = public + " cause advice near-miss"
		reader     = " detail detailed-hint"
	)
	person, pod := Asker{}, Asker{Account: rbac.Account{Namespace: "shop", Name: "web"}}
	trusted := Asker{Account: pod.Account, Rules: Rules{AllowCrossNamespace: true}}
	here, there := gates.Deployments.Ref("shop", "x"), gates.Deployments.Ref("data", "x")
	for _, c := range []struct {
		why         string
		asker       Asker
		requirement string
		object      gates.Ref
		told        string
	}{
		{"a person reads with their own credentials", person, "deployment:data/x", there, neighbours + reader + " log"},
		{"no review is made in the pod's own namespace", pod, "deployment:x", here, neighbours},
		{"nor with allowCrossNamespace", trusted, "deployment:data/x", there, neighbours},
		{"a review has shown that the pod may get this one object", pod, "deployment:data/x", there, public + reader},
		{"or list them all", pod, "deployment:* in=data", there, public + reader},
		{"in every namespace, its own too", pod, "deployment:* in=*", here, neighbours + reader},
		{"cel= is always reviewed", trusted, `object:deploy/x cel="true"`, here, neighbours + reader},
		{"anybody may ask about a Service", pod, "service:data/x", gates.Services.Ref("data", "x"), public},
		{"or an APIService", pod, "apiservice:v1.apps", gates.APIServices.Ref("", "v1.apps"), public},
		{"a release's own namespace is not reviewed", pod, "helm:shop", here, neighbours},
		{"its objects elsewhere are", pod, "helm:shop", there, public + reader + " near-miss"},
		{"but not its CRDs", pod, "helm:shop", gates.CRDs.Ref("", "a.example.com"), public + " near-miss"},
		{"nor its Services", pod, "helm:shop", gates.Services.Ref("data", "x"), public + " near-miss"},
		{"a namespace's workloads are reviewed", pod, "namespace:data", there, public + reader},
		{"but not what it serves", pod, "namespace:data", gates.APIServices.Ref("", "v1.apps"), public},
		{"the names of Secrets are never suggested", trusted, "secret:x", gates.Secrets.Ref("shop", "x"), public + " cause advice"},
	} {
		t.Run(c.why, func(t *testing.T) {
			parsed, err := requires.Parse(c.requirement)
			require.NoError(t, err)
			blocker := gates.Blocker{
				Reason: "Reason", Message: "message", Hint: "hint", Object: c.object, Code: "Code", Detail: "detail", NearMiss: "near-miss",
				Cause: &gates.Cause{Object: gates.Pods.Ref(c.object.Namespace, "p"), Message: "cause", Detail: "log"},
			}
			// A more telling hint takes the place of another, so each is tried by itself.
			advised, detailed := blocker, blocker
			advised.Cause, detailed.DetailedHint = &gates.Cause{Object: blocker.Cause.Object, Message: "cause", Hint: "advice"}, "detailed-hint"
			words := map[string]bool{}
			for _, b := range []gates.Blocker{blocker, advised, detailed} {
				told := c.asker.Tell(kinds.TargetOf(parsed[0], "shop", gates.Settings{}), b)
				assert.Equal(t, gates.Blocker{Reason: "Reason", Message: told.Message, Hint: told.Hint}, told, "nothing else is handed on")
				for _, word := range strings.Fields(strings.NewReplacer("Did you mean", "", "?", "", "(", "", ")", "", ":", "", ";", "").Replace(told.Message + " " + told.Hint)) {
					words[word] = true
				}
			}
			want := map[string]bool{}
			for _, word := range strings.Fields(c.told) {
				want[word] = true
			}
			assert.Equal(t, want, words)
		})
	}
}
