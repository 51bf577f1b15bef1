package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/test/bench/report"
)

func published(t *testing.T) (report.Results, string) {
	results, err := report.Load("../../../docs/performance.json")
	require.NoError(t, err)
	page, err := os.ReadFile("../../../docs/performance.md")
	require.NoError(t, err)
	return results, string(page)
}

func TestThePageHasThePublishedFigures(t *testing.T) {
	results, page := published(t)
	fresh, err := render(page, results)
	require.NoError(t, err)
	assert.Equal(t, fresh, page, "run make bench-publish")
}

func TestANewCaseAndAMissedTargetAreShown(t *testing.T) {
	results, page := published(t)
	results["novel"] = &report.Case{}
	results["novel"].Add("Laps", 3, "", nil)
	results["gate"].Add("Weight", 9, "MB", report.AtMost(7))

	page, err := render(page, results)
	require.NoError(t, err)
	assert.Contains(t, page, "| Laps ")
	assert.Contains(t, page, "- `gate`: Weight is 9 MB, and must be ≤ 7 MB.")
}

func TestAQuotedFigureMustExist(t *testing.T) {
	results, page := published(t)
	results["gate"].Figures = nil
	_, err := render(page, results)
	assert.ErrorContains(t, err, "the case gate has no figure")
}
