package engine

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/query"
	"ready.io/readygate/pkg/requires"
	"ready.io/readygate/test/fixture"
)

func TestASecondGroupForANameIsNoticed(t *testing.T) {
	t.Parallel()
	absent := query.Bind(requires.Requirement{Kind: requires.Absent, Resource: "podtemplates", Name: "x"}, query.Waiter{}, query.Policy{})
	f := follow(t, newEngine(t, server.Config, nil), metav1.NamespaceDefault, absent)
	require.Empty(t, f.until(holds).Results[requirement].Notes)

	require.NoError(t, server.Client.Create(t.Context(), fixture.CRD("PodTemplate", "podtemplates", "example.com", "v1")))
	f.until(func(s Status) bool { return len(s.Results[requirement].Notes) > 0 })
}
