// Package chart_test checks the Helm chart, and the injector as the chart runs it, against a real API server.
package chart_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/test/chart/release"
)

var server *release.Server

func TestMain(m *testing.M) {
	release.MaybeRunInjector()
	var err error
	if server, err = release.StartServer(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() { _ = server.Stop() }()
	m.Run()
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, release.Patience, release.Poll, what)
}

func awaitRefusal(t *testing.T, message string, attempt func() error) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.ErrorContains(c, attempt(), message) }, release.Patience, release.Poll)
}
