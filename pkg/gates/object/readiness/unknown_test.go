package readiness

import (
	"cmp"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/pkg/requires"
)

// lastArgument has a real shell split a command.
func lastArgument(t *testing.T, command string) string {
	output, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\n' `+command).Output()
	require.NoError(t, err)
	return lastOf(strings.Split(strings.TrimSpace(string(output)), "\n"))
}

func TestTheLinesToPasteWork(t *testing.T) {
	for status, guessed := range map[string]string{
		"null":                        "true",
		"{phase: Up and about}":       `status.phase == "Up and about"`,
		`{phase: "it's $(echo odd)"}`: "has(status.phase)",
		"{url: x, in: y, a-b: z}":     "has(status.url)",
		"{conditions: [{type: example.com/Leader, status: 'True'}]}": `status.conditions.exists(c, c.type == "example.com/Leader" && c.status == "True")`,
	} {
		in := widget(t, "status: "+status)
		answer := Judge(t.Context(), in)
		require.NotEqual(t, Ready, answer.State, status)
		pieces := strings.Split(cmp.Or(answer.DetailedHint, answer.Hint), "`")
		require.Len(t, pieces, 5)

		assert.Contains(t, pieces[1], "kubectl -n shop annotate widgets.example.com w ")
		key, expression, _ := strings.Cut(lastArgument(t, pieces[1]), "=")
		assert.Equal(t, guessed, expression)
		expect(t, annotated(t, map[string]string{key: expression}, "status: "+status), "ready")

		kind, test, _ := strings.Cut(lastArgument(t, pieces[3]), " ")
		assert.Equal(t, "Widget.example.com", kind)
		parsed, err := requires.ParseArgs([]string{"object:" + kind + "/w", test})
		require.NoError(t, err)
		require.True(t, parsed[0].Test.IsSet())
		expect(t, tested(t, parsed[0].Test, "status: "+status), "ready")
	}
}
