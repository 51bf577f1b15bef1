package main

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func productWith(constants, statement string) fstest.MapFS {
	return fstest.MapFS{
		"internal/podstate/condition.go": {Data: []byte("package podstate")},
		reasonsFile:                      {Data: []byte("package reasons\n// Objects\nconst (\n// It is missing.\n// Create it.\nNotFound = \"NotFound\"\n" + constants + "\n)")},
		"pkg/gates/check.go": {Data: []byte("package gates\nfunc Waits(state int, reason, message string) {}\n" +
			"func check() {\nWaits(0, reasons.NotFound, \"Message\")\n" + statement + "\n}")},
	}
}

func TestThePageOfReasonsHasTheConstantsComments(t *testing.T) {
	page, err := renderReasons(productWith("", ""))

	require.NoError(t, err)
	assert.Contains(t, string(page), "\n## Objects\n\n- `NotFound`: It is missing. Create it.\n")
}

func TestAReasonThatIsNotExplainedIsRefused(t *testing.T) {
	for _, statement := range []string{
		`gates.Waits(0, "Novel", "")`,
		`_ = Note{Reason: "Novel"}`,
		`b.State, b.Reason = 0, "Novel"`,
		`const reasonNovel = "Novel"`,
		`says := func(reason string) {}; says("Novel")`,
	} {
		_, err := renderReasons(productWith("", statement))
		assert.ErrorContains(t, err, "pkg/gates/check.go:5:", statement)
		assert.ErrorContains(t, err, "the reason Novel is not explained", statement)
	}
	_, err := renderReasons(productWith(`Novel = "Novel"`, "_ = reasons.Novel"))
	assert.ErrorContains(t, err, "Novel needs a comment")
}

func TestAReasonThatNothingGivesIsRefused(t *testing.T) {
	_, err := renderReasons(productWith("// It was once given.\nGone = \"Gone\"", ""))

	assert.ErrorContains(t, err, "nothing gives the reason Gone")
}
